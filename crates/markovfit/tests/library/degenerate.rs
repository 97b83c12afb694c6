//! Data on which a careless fit gives NaN, or depends on its units.

use markovfit::{Covariance, Fit, Kind, Matrix, Model, Observation, Search, Traces};

use crate::kinds::{cases, changed, numbers};
use crate::kit::*;

fn traces_of(name: &str) -> Traces {
    cases().into_iter().find(|case| case.name == name).unwrap().traces(10, 60, 1)
}

fn fit(traces: &Traces, kind: Kind, covariance: Covariance) -> Fit {
    let search = Search {
        kind: Some(kind),
        states: Some(3..=3),
        covariance,
        restarts: Some(4),
        ..Default::default()
    };
    let fit = markovfit::search(traces, &search, &Default::default(), &mut ()).unwrap();
    assert!(
        numbers(&fit.model).iter().chain([&fit.log_likelihood]).all(|number| number.is_finite()),
        "{fit:?}"
    );
    let Fit { model, .. } = &fit;
    Model::with_dynamics(
        model.dynamics().clone(),
        model.initial().to_vec(),
        model.transitions().clone(),
        model.labels().to_vec(),
        model.observation().clone(),
    )
    .unwrap();
    fit
}

#[test]
fn odd_measurements_give_a_sound_model() {
    let changes: [fn(&mut Vec<f64>); 7] = [
        |values| values.iter_mut().step_by(2).for_each(|value| *value = 5.0),
        |values| values.fill(0.0),
        |values| values[77] = 2000.0,
        |values| values[77] = 1e100,
        |values| values.iter_mut().step_by(2).for_each(|value| *value = f64::NAN),
        |values| values.chunks_mut(2).for_each(|row| row[1] = 2.0 * row[0]),
        |values| values.iter_mut().for_each(|value| *value = 1e12 + value.round()),
    ];
    for (change, covariance) in changes
        .into_iter()
        .flat_map(|change| [(change, Covariance::Diagonal), (change, Covariance::Full)])
    {
        fit(
            &changed(&traces_of("gaussian"), |columns| change(&mut columns.values)),
            Kind::Gaussian,
            covariance,
        );
    }
    for change in &changes[..3] {
        fit(
            &changed(&traces_of("poisson"), |columns| change(&mut columns.values)),
            Kind::Poisson,
            Covariance::Diagonal,
        );
    }
}

#[test]
fn a_state_far_from_all_data_keeps_its_values_and_one_that_alone_is_near_still_counts() {
    let means = vec![vec![0.0, 0.0], vec![1e6, 1e6]];
    let observation = Observation::Gaussian { means, variances: vec![vec![1.0; 2]; 2] };
    let start = Model::new(
        vec![1.0, 0.0],
        Matrix::from_rows(&[[0.5, 0.5], [0.25, 0.75]]),
        label_names(2),
        observation,
    )
    .unwrap();
    // The first row is nearest to a state that cannot be first.
    let traces = changed(&traces_of("gaussian"), |columns| columns.values[..2].fill(9e5));
    let expected = traces
        .columns()
        .values
        .iter()
        .map(|x| -0.5 * (x * x + std::f64::consts::TAU.ln()))
        .sum::<f64>()
        + 590.0 * 0.5f64.ln();
    for engine in ENGINES {
        let fit = updates(&traces, &start, compute(engine, 1), 1);
        assert_close(&[fit.history[0].log_likelihood], &[expected], "likelihood");
        assert_eq!(
            (
                &fit.model.observation().means().unwrap()[1][..],
                fit.model.transitions().dense_row(1)
            ),
            (&[1e6; 2][..], vec![0.25, 0.75])
        );
    }
}

#[test]
fn zero_stays_mean_shorter_than_the_clock_can_tell() {
    let coarse = changed(&traces_of("timed ctmc"), |columns| {
        columns.times.iter_mut().for_each(|time| *time = time.floor())
    });
    // Each step's probability is at most 1, in units of the clock's tick.
    assert!(fit(&coarse, Kind::Ctmc, Covariance::Diagonal).log_likelihood < 0.0);
    fit(&changed(&coarse, |columns| columns.times.fill(0.0)), Kind::Ctmc, Covariance::Diagonal);
}

#[test]
fn a_single_label_is_certain() {
    for (kind, length) in [
        (Kind::Chain, 1),
        (Kind::Chain, 700),
        (Kind::Hmm, 1),
        (Kind::Hmm, 700),
        (Kind::Ctmc, 1),
        (Kind::Ctmc, 9),
    ] {
        let traces = Traces::from_sequences([vec!["a"; length]]).unwrap();
        assert!(fit(&traces, kind, Covariance::Diagonal).log_likelihood.abs() < 1e-9);
    }
}

#[test]
fn units_change_only_the_units_of_the_result() {
    for factor in [2f64.powi(-40), 86_400.0, 1e15] {
        let coarse = changed(&traces_of("timed ctmc"), |columns| {
            columns.times.iter_mut().for_each(|time| *time = (*time * 8.0).floor())
        });
        let scaled =
            changed(&coarse, |columns| columns.times.iter_mut().for_each(|time| *time *= factor));
        let [plain, scaled] = [coarse, scaled].map(|traces| {
            dense(fit(&traces, Kind::Ctmc, Covariance::Diagonal).model.transitions()).concat()
        });
        assert!(plain.iter().zip(scaled).all(|(a, b)| (a - b * factor).abs() < 1e-7), "{factor}");

        let scaled = changed(&traces_of("gaussian"), |columns| {
            columns.values.iter_mut().skip(1).step_by(2).for_each(|value| *value *= factor)
        });
        for covariance in [Covariance::Diagonal, Covariance::Full] {
            let [plain, scaled] = [&traces_of("gaussian"), &scaled]
                .map(|traces| fit(traces, Kind::Gaussian, covariance));
            assert_close(
                &[scaled.log_likelihood + 600.0 * factor.ln()],
                &[plain.log_likelihood],
                "likelihood",
            );
        }
    }
}
