//! SIMD matrix products on panels, with the instruction set chosen at run time.
//!
//! A general matrix library would copy the vectors of a level out of the tree, and repack the
//! matrix, for every product. These read vectors where they are, from a matrix that stays packed.

use pulp::Simd;

/// Rows are padded to a multiple of this many numbers: a cache line, and the widest register.
pub(super) const LINE: usize = 8;
/// The most columns in a panel.
pub(super) const PANEL: usize = 32;
/// The vectors that one block of registers works on.
const BATCH: usize = 6;
/// A square matrix with this many rows outgrows the second-level cache, and is fetched ahead.
const UNCACHED: usize = 256;

pub(in crate::engine) fn padded(size: usize) -> usize {
    size.next_multiple_of(LINE)
}

/// Vectors picked from a buffer: the `k`th begins at `(picks[k] - base) * stride + offset`.
#[derive(Clone, Copy)]
pub(super) struct Rows<'a, Buffer> {
    pub buffer: Buffer,
    pub picks: &'a [u32],
    pub base: usize,
    pub stride: usize,
    pub offset: usize,
}

pub(super) type Input<'a> = Rows<'a, &'a [f64]>;
pub(super) type Output<'a> = Rows<'a, &'a mut [f64]>;

impl<'a, Buffer> Rows<'a, Buffer> {
    pub fn new(buffer: Buffer, picks: &'a [u32], base: usize, stride: usize) -> Self {
        Self { buffer, picks, base, stride, offset: 0 }
    }

    #[inline(always)]
    pub fn len(&self) -> usize {
        self.picks.len()
    }

    #[inline(always)]
    fn start(&self, pick: u32) -> usize {
        (pick as usize - self.base) * self.stride + self.offset
    }
}

impl<'a> Input<'a> {
    /// The same vectors without their first `count` entries.
    #[inline(always)]
    pub fn skip(self, count: usize) -> Self {
        Self { offset: self.offset + count, ..self }
    }

    #[inline(always)]
    pub fn row(&self, k: usize, length: usize) -> &'a [f64] {
        let start = self.start(self.picks[k]);
        &self.buffer[start..start + length]
    }
}

impl Output<'_> {
    /// The same vectors without their first `count` entries.
    #[inline(always)]
    pub fn skip(&mut self, count: usize) -> Output<'_> {
        let Self { picks, base, stride, offset, .. } = *self;
        Rows { buffer: self.buffer, picks, base, stride, offset: offset + count }
    }

    #[inline(always)]
    pub fn row(&mut self, k: usize, length: usize) -> &mut [f64] {
        let start = self.start(self.picks[k]);
        &mut self.buffer[start..start + length]
    }
}

/// Part of a matrix: `depth` rows, `stride` apart, of `width` columns, a multiple of [`LINE`].
#[derive(Clone, Copy)]
pub(super) struct Panel<Values> {
    pub values: Values,
    pub depth: usize,
    pub width: usize,
    pub stride: usize,
}

/// Asks for the line at `place` to be brought near. The place need not exist.
#[inline(always)]
#[cfg_attr(not(target_arch = "x86_64"), expect(unused_variables))]
fn prefetch(values: &[f64], place: usize) {
    #[cfg(target_arch = "x86_64")]
    if let Some(sse) = pulp::core_arch::x86::Sse::try_new() {
        sse._mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T1 }>(
            values.as_ptr().wrapping_add(place).cast(),
        );
    }
}

/// Covers `$rows` by `$vectors` registers with blocks of constant size, and calls
/// `$kernel::<_, R, C>($args, first_row, first_vector)` on each.
macro_rules! in_register_blocks {
    ($simd:ty, $rows:expr, $vectors:expr, $kernel:ident($($args:expr),*)) => {{
        let widest = if <$simd>::REGISTER_COUNT >= 32 { 4 } else { 2 };
        let mut vector = 0;
        while vector < $vectors {
            let count = ($vectors - vector).min(widest);
            match count {
                1 => in_register_blocks!(@rows $simd, $rows, 1, vector, $kernel($($args),*)),
                2 => in_register_blocks!(@rows $simd, $rows, 2, vector, $kernel($($args),*)),
                3 => in_register_blocks!(@rows $simd, $rows, 3, vector, $kernel($($args),*)),
                _ => in_register_blocks!(@rows $simd, $rows, 4, vector, $kernel($($args),*)),
            }
            vector += count;
        }
    }};
    (@rows $simd:ty, $rows:expr, $c:literal, $vector:expr, $kernel:ident($($args:expr),*)) => {{
        let mut row = 0;
        // Eight rows left are better done as two fours than as six and two.
        while $rows - row >= BATCH && $rows - row != 8 {
            $kernel::<$simd, BATCH, $c>($($args,)* row, $vector);
            row += BATCH;
        }
        while $rows - row >= 4 {
            $kernel::<$simd, 4, $c>($($args,)* row, $vector);
            row += 4;
        }
        if $rows - row >= 2 {
            $kernel::<$simd, 2, $c>($($args,)* row, $vector);
            row += 2;
        }
        if $rows > row {
            $kernel::<$simd, 1, $c>($($args,)* row, $vector);
        }
    }};
}

/// Each `out` row becomes, or with `add` is increased by, the `x` row times the panel.
#[pulp::with_simd(multiply = pulp::Arch::new())]
#[inline(always)]
pub(super) fn multiply_with<'a, S: Simd>(
    simd: S,
    x: Input<'a>,
    panel: Panel<&'a [f64]>,
    out: Output<'a>,
    add: bool,
) {
    let mut out = out;
    in_register_blocks!(
        S,
        x.len(),
        panel.width / S::F64_LANES,
        multiply_block(simd, &x, &panel, &mut out, add, false)
    );
}

/// Sets each entry of an `out` row to the largest sum of an entry of the `x` row and the panel's.
#[inline(always)]
pub(super) fn best_sums<S: Simd>(simd: S, x: Input, panel: Panel<&[f64]>, mut out: Output) {
    in_register_blocks!(
        S,
        x.len(),
        panel.width / S::F64_LANES,
        multiply_block(simd, &x, &panel, &mut out, false, true)
    );
}

#[expect(clippy::too_many_arguments, reason = "all are constants or registers once it is inlined")]
#[inline(always)]
fn multiply_block<S: Simd, const R: usize, const C: usize>(
    simd: S,
    x: &Input,
    panel: &Panel<&[f64]>,
    out: &mut Output,
    add: bool,
    is_tropical: bool,
    first_row: usize,
    first_vector: usize,
) {
    let mut rows: [&[f64]; R] = [&[]; R];
    for (r, row) in rows.iter_mut().enumerate() {
        *row = x.row(first_row + r, panel.depth);
    }
    // Starting above zero keeps the sums from being subnormal, which is slow on many processors.
    let mut sums =
        [[simd.splat_f64s(if is_tropical { f64::NEG_INFINITY } else { f64::MIN_POSITIVE }); C]; R];
    let (column, width) = (first_vector * S::F64_LANES, C * S::F64_LANES);
    // A sum as a product with a hidden 1 runs in the multipliers, while the adders take maxima.
    let one = simd.splat_f64s(if is_tropical { std::hint::black_box(1.0) } else { 1.0 });
    // The first few blocks of rows share out the fetching of the next panel.
    let ahead = panel.values.len() + (first_row / BATCH).min(PANEL / LINE - 1) * panel.depth * LINE;
    let mut start = column;
    for k in 0..panel.depth {
        let line = S::as_simd_f64s(&panel.values[start..start + width]).0;
        start += panel.stride;
        if R == BATCH && panel.depth >= UNCACHED {
            prefetch(panel.values, ahead + k * LINE);
        }
        for (sums, row) in sums.iter_mut().zip(rows) {
            let factor = simd.splat_f64s(row[k]);
            for c in 0..C {
                sums[c] = match is_tropical {
                    true => simd.max_f64s(simd.mul_add_e_f64s(factor, one, line[c]), sums[c]),
                    false => simd.mul_add_e_f64s(factor, line[c], sums[c]),
                };
            }
        }
    }
    for (r, sums) in sums.iter().enumerate() {
        let start = out.start(out.picks[first_row + r]) + column;
        let line = S::as_mut_simd_f64s(&mut out.buffer[start..start + width]).0;
        for c in 0..C {
            line[c] = if add { simd.add_f64s(line[c], sums[c]) } else { sums[c] };
        }
    }
}

/// Adds to each `out` row the panel times the `x` row. For few rows this beats transposing.
#[pulp::with_simd(add_transposed = pulp::Arch::new())]
#[inline(always)]
pub(super) fn add_transposed_with<'a, S: Simd>(
    simd: S,
    x: Input<'a>,
    panel: Panel<&'a [f64]>,
    out: Output<'a>,
) {
    let mut out = out;
    for k in 0..x.len() {
        let target = out.row(k, panel.depth);
        // The usual width as a constant lets the loop unroll.
        if panel.width == PANEL {
            add_dots(simd, x.row(k, PANEL), &panel, target);
        } else {
            add_dots(simd, x.row(k, panel.width), &panel, target);
        }
    }
}

#[inline(always)]
fn add_dots<S: Simd>(simd: S, x: &[f64], panel: &Panel<&[f64]>, out: &mut [f64]) {
    let vectors = S::as_simd_f64s(x).0;
    for (i, out) in out.iter_mut().enumerate() {
        let line = S::as_simd_f64s(&panel.values[i * panel.stride..][..x.len()]).0;
        let mut sum = simd.splat_f64s(0.0);
        for (&a, &b) in line.iter().zip(vectors) {
            sum = simd.mul_add_e_f64s(a, b, sum);
        }
        *out += simd.reduce_sum_f64s(sum);
    }
}

/// Adds to the panel the outer product of each `left` row and its `right` row.
#[pulp::with_simd(add_outer = pulp::Arch::new())]
#[inline(always)]
pub(super) fn add_outer_with<'a, S: Simd>(
    simd: S,
    left: Input<'a>,
    right: Input<'a>,
    panel: Panel<&'a mut [f64]>,
) {
    let mut panel = panel;
    in_register_blocks!(
        S,
        panel.depth,
        panel.width / S::F64_LANES,
        outer_block(simd, &left, &right, &mut panel)
    );
}

#[inline(always)]
fn outer_block<S: Simd, const R: usize, const C: usize>(
    simd: S,
    left: &Input,
    right: &Input,
    panel: &mut Panel<&mut [f64]>,
    first_row: usize,
    first_vector: usize,
) {
    let (column, width) = (first_vector * S::F64_LANES, C * S::F64_LANES);
    let (left, right) = (left.skip(first_row), right.skip(column));
    let mut sums = [[simd.splat_f64s(f64::MIN_POSITIVE); C]; R];
    if panel.depth >= UNCACHED {
        (0..R * PANEL / LINE)
            .for_each(|line| prefetch(panel.values, (first_row + R) * panel.stride + line * LINE));
    }
    for (&a, &b) in left.picks.iter().zip(right.picks) {
        let (a, b) = (left.start(a), right.start(b));
        let factors = &left.buffer[a..a + R];
        let line = S::as_simd_f64s(&right.buffer[b..b + width]).0;
        for r in 0..R {
            let factor = simd.splat_f64s(factors[r]);
            for c in 0..C {
                sums[r][c] = simd.mul_add_e_f64s(factor, line[c], sums[r][c]);
            }
        }
    }
    for (r, sums) in sums.iter().enumerate() {
        let start = (first_row + r) * panel.stride + column;
        let line = S::as_mut_simd_f64s(&mut panel.values[start..start + width]).0;
        for c in 0..C {
            line[c] = simd.add_f64s(line[c], sums[c]);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Small whole numbers, with which every order of summing is exact.
    fn numbers(count: usize, seed: usize) -> Vec<f64> {
        (0..count).map(|k| ((k * 7 + seed) * (k + 3) % 11 + 1) as f64).collect()
    }

    fn check<S: Simd>(simd: S) {
        const STRIDE: usize = 40;
        for (count, depth, width) in (1..=15).flat_map(|n| [8, 16, 24, 32].map(|w| (n, 17 - n, w)))
        {
            let picks: Vec<u32> = (0..count as u32).map(|k| k / 2).collect();
            let (x, y) = (numbers(count * STRIDE, 1), numbers(count * STRIDE, 2));
            let matrix = numbers(depth * PANEL, 3);
            let rows = |buffer| Input::new(buffer, &picks, 0, STRIDE);
            let panel = Panel { values: &matrix[..], depth, width, stride: PANEL };
            let mut found = [y.clone(), y.clone(), matrix.clone()];
            let mut expected = found.clone();

            multiply_with(
                simd,
                rows(&x),
                panel,
                Output::new(&mut found[0], &picks, 0, STRIDE),
                true,
            );
            add_transposed_with(
                simd,
                rows(&x),
                panel,
                Output::new(&mut found[1], &picks, 0, STRIDE),
            );
            let sums = Panel { values: &mut found[2][..], depth, width, stride: PANEL };
            add_outer_with(simd, rows(&x), rows(&y), sums);

            for row in picks.iter().map(|&pick| pick as usize * STRIDE) {
                for (i, j) in (0..depth).flat_map(|i| (0..width).map(move |j| (i, j))) {
                    expected[0][row + j] += x[row + i] * matrix[i * PANEL + j];
                    expected[1][row + i] += x[row + j] * matrix[i * PANEL + j];
                    expected[2][i * PANEL + j] += x[row + i] * y[row + j];
                }
            }
            assert_eq!(found, expected, "{count} rows, {depth} by {width}");
        }
    }

    #[test]
    fn every_instruction_set_equals_plain_loops() {
        check(pulp::Scalar::new());
        #[cfg(target_arch = "x86_64")]
        {
            pulp::x86::V3::try_new().into_iter().for_each(check);
            pulp::x86::V4::try_new().into_iter().for_each(check);
        }
        #[cfg(target_arch = "aarch64")]
        pulp::aarch64::Neon::try_new().into_iter().for_each(check);
    }
}
