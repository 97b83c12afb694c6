//! Every diagram operation against the same operation on arrays.

use markovfit_dd::{Diagram, Full, Manager, Shape};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

/// Few distinct values, so that diagrams share nodes and skip levels.
fn draw(rng: &mut Xoshiro256PlusPlus, count: usize) -> Vec<f64> {
    let distinct = rng.random_range(1..4);
    (0..count).map(|_| [1.5, 0.0, 0.25][rng.random_range(0..distinct)]).collect()
}

fn matrix(manager: &Manager<f64>, n: usize, values: &[f64]) -> Diagram<f64> {
    manager.matrix((0..n * n).map(|k| ((k / n) as u32, (k % n) as u32, values[k]))).unwrap()
}

fn entries(manager: &Manager<f64>, n: usize, matrix: &Diagram<f64>) -> Vec<f64> {
    let mut values = vec![0.0; n * n];
    manager.for_each_entry(matrix, |i, j, value| values[i * n + j] = value);
    values
}

#[test]
fn products_equal_those_of_arrays() {
    for seed in 0..200 {
        let rng = &mut Xoshiro256PlusPlus::seed_from_u64(seed);
        let (n, tile) = (rng.random_range(1..18), 1 << rng.random_range(0..4));
        let manager = Manager::new(Shape::covering(n, tile), 4096);
        let (a, s, x, y) = (draw(rng, n * n), draw(rng, n * n), draw(rng, n), draw(rng, n));
        let (da, ds) = (matrix(&manager, n, &a), matrix(&manager, n, &s));
        let (dx, dy) = (manager.vector(&x).unwrap(), manager.vector(&y).unwrap());

        let product = |at: &dyn Fn(usize, usize) -> f64| -> Vec<f64> {
            (0..n).map(|j| y[j] * (0..n).map(|i| x[i] * at(i, j)).sum::<f64>()).collect()
        };
        let forward = manager.vector_times_matrix(&dx, &da, &dy).unwrap();
        assert_eq!(manager.to_values(&forward, n), product(&|i, j| a[i * n + j]), "seed {seed}");
        let backward = manager.matrix_times_vector(&da, &dx, &dy).unwrap();
        assert_eq!(manager.to_values(&backward, n), product(&|i, j| a[j * n + i]), "seed {seed}");

        let expected: Vec<_> = (0..n * n).map(|k| s[k] + a[k] * x[k / n] * y[k % n]).collect();
        let kronecker = manager.add_kronecker(&ds, &da, &dx, &dy).unwrap();
        assert_eq!(entries(&manager, n, &kronecker), expected, "seed {seed}");
        let expected: Vec<_> = a.iter().zip(&s).map(|(a, s)| a * s).collect();
        assert_eq!(entries(&manager, n, &manager.hadamard(&da, &ds).unwrap()), expected);
        assert_eq!(manager.sum(&dx), x.iter().sum::<f64>());
    }
}

#[test]
fn rounding_noise_does_not_break_sharing() {
    let manager = Manager::new(Shape::covering(2, 1), 64);
    assert_eq!(manager.node_count([&manager.vector(&[0.1 + 0.2, 0.3]).unwrap()]), 1);
    assert_eq!(manager.node_count([&manager.vector(&[1e-200, 1.001e-200]).unwrap()]), 3);
}

#[test]
fn dead_nodes_make_room_and_live_ones_fill_the_manager() {
    let manager = Manager::new(Shape::covering(256, 1), 64);
    for round in 1..100 {
        let vector = manager.vector(&[f64::from(round), 0.5]).unwrap();
        assert_eq!(manager.sum(&vector), f64::from(round) + 0.5);
    }
    let distinct: Vec<_> = (0..256).map(f64::from).collect();
    assert_eq!(manager.vector(&distinct).err(), Some(Full));
}
