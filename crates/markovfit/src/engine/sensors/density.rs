//! Densities of a row's numbers or stay, eight states at a time.

use pulp::Simd;

use super::families::Family;
use crate::engine::layout::Layout;
use crate::{Model, Result};

pub(super) const LANES: usize = 8;
/// One number for each of eight states.
pub(super) type Lanes = [f64; LANES];

/// Plain loops over the lanes, which the compiler turns into single instructions.
#[inline(always)]
pub(super) fn lanes(mut value: impl FnMut(usize) -> f64) -> Lanes {
    let mut result = [0.0; LANES];
    for (lane, result) in result.iter_mut().enumerate() {
        *result = value(lane);
    }
    result
}

/// `a * b + c`, in one instruction wherever there are vector ones.
#[inline(always)]
pub(in crate::engine) fn fused<S: Simd>(a: f64, b: f64, c: f64) -> f64 {
    if S::F64_LANES > 1 { a.mul_add(b, c) } else { a * b + c }
}

/// `e^x` to within a few ulps for `x <= 0`, and 0 where that is below about `10^-304`.
#[inline(always)]
fn exp<S: Simd>(x: Lanes) -> Lanes {
    // Adding this leaves the nearest integer, plus the exponent's bias, in the low bits.
    const ROUNDER: f64 = 6_755_399_441_055_744.0 + 1023.0;
    const LN_2: (f64, f64) = (0.693_147_180_369_123_8, 1.908_214_929_270_587_7e-10);
    const TERMS: [f64; 13] = {
        let (mut terms, mut k) = ([1.0; 13], 1);
        while k < terms.len() {
            terms[k] = terms[k - 1] / k as f64;
            k += 1;
        }
        terms
    };
    let shifted = lanes(|k| fused::<S>(x[k], std::f64::consts::LOG2_E, ROUNDER));
    let whole = lanes(|k| ROUNDER - shifted[k]);
    let r = lanes(|k| fused::<S>(whole[k], LN_2.1, fused::<S>(whole[k], LN_2.0, x[k])));
    // Two chains in r^2 are half as long as one in r.
    let (square, mut even, mut odd) = (lanes(|k| r[k] * r[k]), [TERMS[12]; LANES], [0.0; LANES]);
    for power in (0..6).rev() {
        even = lanes(|k| fused::<S>(even[k], square[k], TERMS[2 * power]));
        odd = lanes(|k| fused::<S>(odd[k], square[k], TERMS[2 * power + 1]));
    }
    let value =
        lanes(|k| fused::<S>(odd[k], r[k], even[k]) * f64::from_bits(shifted[k].to_bits() << 52));
    lanes(|k| if x[k] > -700.0 { value[k] } else { 0.0 })
}

/// A family's parameters for all states. The states of each class fill whole groups of lanes.
pub(super) struct Density {
    family: Family,
    /// For each group, the family's parameters.
    parameters: Vec<Lanes>,
    /// Each class's first group, and then the number of groups.
    first_groups: Vec<usize>,
}

impl Density {
    /// `None` if the rows have neither numbers nor stays.
    pub fn new(model: &Model, layout: &Layout) -> Result<Option<Self>> {
        let Some(family) = Family::new(model, &layout.alphabet)? else { return Ok(None) };
        let (mut parameters, mut first_groups) = (Vec::new(), vec![0]);
        for class in 0..layout.class_count() as u32 {
            let own = Vec::from_iter(
                layout.states_of(class).map(|state| family.parameters(model, state)),
            );
            let groups = layout.size(class).div_ceil(LANES);
            for (group, k) in
                (0..groups).flat_map(|group| (0..family.parameter_count()).map(move |k| (group, k)))
            {
                // Spare lanes repeat a state, so that they never hold the largest density alone.
                parameters.push(lanes(|lane| {
                    own.get(group * LANES + lane).or(own.first()).map_or(0.0, |own| own[k])
                }));
            }
            first_groups.push(first_groups[class as usize] + groups);
        }
        Ok(Some(Self { family, parameters, first_groups }))
    }

    pub fn no_moments(&self) -> Vec<Lanes> {
        vec![
            [0.0; LANES];
            self.first_groups[self.first_groups.len() - 1] * self.family.moment_count()
        ]
    }

    /// A class's share of a list that has `count` entries for each group.
    #[inline(always)]
    fn place(&self, class: u32, count: usize) -> std::ops::Range<usize> {
        self.first_groups[class as usize] * count..self.first_groups[class as usize + 1] * count
    }

    #[inline(always)]
    fn groups(&self, class: u32) -> std::slice::ChunksExact<'_, Lanes> {
        self.parameters[self.place(class, self.family.parameter_count())]
            .chunks_exact(self.family.parameter_count())
    }

    pub fn drop_noise(&self, moments: &mut [Lanes], noise: f64) {
        for sums in moments.chunks_exact_mut(self.family.moments_per_weight()) {
            let weights = sums[0];
            sums.iter_mut()
                .for_each(|sum| *sum = lanes(|k| if weights[k] > noise { sum[k] } else { 0.0 }));
        }
    }

    /// Each state's moments, as [`crate::Counts`] holds them.
    pub fn by_state(&self, model: &Model, layout: &Layout, moments: &[Lanes]) -> Vec<Vec<f64>> {
        let (mut by_state, count) = (vec![Vec::new(); model.states()], self.family.moment_count());
        for class in 0..layout.class_count() as u32 {
            for (k, state) in layout.states_of(class).enumerate() {
                let own = moments[self.place(class, count)][k / LANES * count..][..count]
                    .iter()
                    .map(|sums| sums[k % LANES]);
                by_state[state] = self.family.complete(model, state, own.collect());
            }
        }
        by_state
    }
}

/// Symbols of one class, whose rows of numbers are padded and `stride` apart.
#[derive(Clone, Copy)]
pub(super) struct Rows<'a> {
    pub density: &'a Density,
    pub layout: &'a Layout,
    pub symbols: &'a [u32],
    pub stride: usize,
}

impl Rows<'_> {
    /// Hands `visit` the place of each group of lanes, with its log densities.
    #[inline(always)]
    fn for_each_log<S: Simd>(self, out: &mut [f64], mut visit: impl FnMut(&mut Lanes, Lanes)) {
        let Self { density, layout, symbols, stride } = self;
        for (group, parameters) in density.groups(layout.class_of(symbols[0])).enumerate() {
            density.family.for_each_log::<S>(
                parameters,
                &layout.alphabet,
                symbols,
                #[inline(always)]
                |k, logs| {
                    visit(
                        out[k * stride + group * LANES..]
                            .first_chunk_mut()
                            .expect("rows are padded"),
                        logs,
                    )
                },
            );
        }
    }
}

#[pulp::with_simd(add_logs = pulp::Arch::new())]
#[inline(always)]
pub(super) fn add_logs_with<'a, S: Simd>(_simd: S, rows: Rows<'a>, out: &'a mut [f64]) {
    rows.for_each_log::<S>(
        out,
        #[inline(always)]
        |out, logs| *out = lanes(|k| out[k] + logs[k]),
    );
}

/// See [`super::Sensors::write_weights`].
#[pulp::with_simd(write_scaled = pulp::Arch::new())]
#[inline(always)]
pub(super) fn write_scaled_with<'a, S: Simd>(
    simd: S,
    rows: Rows<'a>,
    mask: &'a [f64],
    out: &'a mut [f64],
    shifts: &'a mut [f64],
) {
    rows.for_each_log::<S>(
        out,
        #[inline(always)]
        |out, logs| *out = logs,
    );
    let shifts = &mut shifts[..rows.symbols.len()];
    for (k, shift) in shifts.iter_mut().enumerate() {
        let mut top = simd.splat_f64s(f64::MIN);
        for &logs in S::as_simd_f64s(&out[k * rows.stride..][..mask.len()]).0 {
            top = simd.max_f64s(logs, top);
        }
        *shift = simd.reduce_max_f64s(top);
    }
    // In a loop of their own, the long chains of several rows overlap.
    for (group, mask) in mask.as_chunks::<LANES>().0.iter().enumerate() {
        for (k, shift) in shifts.iter().enumerate() {
            let out: &mut Lanes =
                out[k * rows.stride + group * LANES..].first_chunk_mut().expect("rows are padded");
            let densities = exp::<S>(lanes(|lane| out[lane] - shift));
            *out = lanes(|lane| densities[lane] * mask[lane]);
        }
    }
}

/// Adds the rows' moments, weighted by the expected visits.
#[pulp::with_simd(count = pulp::Arch::new())]
#[inline(always)]
pub(super) fn count_with<'a, S: Simd>(
    _simd: S,
    rows: Rows<'a>,
    visits: &'a [f64],
    moments: &'a mut [Lanes],
) {
    let Rows { density, layout, symbols, stride } = rows;
    let (class, count) = (layout.class_of(symbols[0]), density.family.moment_count());
    let moments = moments[density.place(class, count)].chunks_exact_mut(count);
    for (group, (moments, parameters)) in moments.zip(density.groups(class)).enumerate() {
        density.family.count::<S>(
            parameters,
            &layout.alphabet,
            symbols,
            (&visits[group * LANES..], stride),
            moments,
        );
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_exponential_equals_the_standard_one() {
        for x in (0..70_000).map(|k| -f64::from(k) * 0.009_999) {
            assert!((exp::<pulp::Scalar>([x; LANES])[3] / x.exp() - 1.0).abs() < 1e-15, "{x}");
        }
        assert_eq!(
            exp::<pulp::Scalar>([0.0, -701.0, -1e300, f64::NEG_INFINITY, 0.0, 0.0, 0.0, 0.0])[..4],
            [1.0, 0.0, 0.0, 0.0]
        );
    }
}
