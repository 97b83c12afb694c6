//! NumPy's arrays and the library's matrices.

use markovfit::{Matrix, require_memory};
use numpy::ndarray::Dimension;
use numpy::{
    Element, IntoPyArray, Ix1, Ix2, PyArray1, PyArray2, PyArrayMethods, PyReadonlyArray,
    PyUntypedArrayMethods,
};
use pyo3::prelude::*;

use crate::errors::{Result, wrong};

pub type Vector<'py, T = f64> = Bound<'py, PyArray1<T>>;
pub type Table<'py> = Bound<'py, PyArray2<f64>>;

/// An array to read. One that is not aligned, as a field of records or a view of a received message
/// can be, is copied.
pub struct Aligned<'py, T: Element, D: Dimension>(PyReadonlyArray<'py, T, D>);
pub type Given1<'py, T> = Aligned<'py, T, Ix1>;
pub type Given2<'py, T> = Aligned<'py, T, Ix2>;

impl<'py, T: Element + 'static, D: Dimension + 'static> FromPyObject<'_, 'py>
    for Aligned<'py, T, D>
{
    type Error = PyErr;

    fn extract(given: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        let array: PyReadonlyArray<T, D> = given.extract()?;
        // NumPy calls every empty array aligned.
        let is_aligned = array.is_aligned() && array.data().is_aligned();
        Ok(Self(if is_aligned { array } else { given.call_method0("copy")?.extract()? }))
    }
}

impl<'py, T: Element, D: Dimension> std::ops::Deref for Aligned<'py, T, D> {
    type Target = PyReadonlyArray<'py, T, D>;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

/// A matrix in full, or as the columns, bounds of rows, positions and values of a CSR one.
#[derive(FromPyObject)]
pub enum GivenMatrix<'py> {
    Dense(Given2<'py, f64>),
    Sparse(usize, Vec<usize>, Given1<'py, u32>, Given1<'py, f64>),
}

impl GivenMatrix<'_> {
    pub fn to_matrix(&self) -> Result<Matrix> {
        let (columns, bounds, positions, values) = match self {
            Self::Dense(array) => {
                let array = array.as_array();
                return Ok(Matrix::from_fn(array.nrows(), array.ncols(), |i, j| array[(i, j)]));
            }
            Self::Sparse(columns, bounds, positions, values) => {
                (columns, bounds, positions.as_array(), values.as_array())
            }
        };
        let fits = bounds.is_sorted() && bounds.last() <= Some(&positions.len().min(values.len()));
        if !fits || positions.iter().any(|&position| position as usize >= *columns) {
            return wrong("the sparse matrix is not consistent");
        }
        let mut matrix = Matrix::with_columns(*columns);
        bounds
            .windows(2)
            .for_each(|row| matrix.push_row((row[0]..row[1]).map(|k| (positions[k], values[k]))));
        Ok(matrix)
    }
}

pub fn rows_of(array: &Given2<f64>) -> Vec<Vec<f64>> {
    array.as_array().rows().into_iter().map(|row| row.to_vec()).collect()
}

/// Numbers, `columns` to a row.
pub fn table(py: Python<'_>, values: Vec<f64>, columns: usize) -> Result<Table<'_>> {
    let rows = values.len().checked_div(columns).unwrap_or(0);
    Ok(values.into_pyarray(py).reshape([rows, columns])?)
}

pub fn dense<'py>(py: Python<'py>, matrix: &Matrix) -> Result<Table<'py>> {
    let (rows, columns) = (matrix.rows(), matrix.columns());
    require_memory(8.0 * rows as f64 * columns as f64, || {
        format!("an array of {rows} by {columns} numbers")
    })?;
    let mut values = vec![0.0; rows * columns];
    matrix.entries().for_each(|(i, j, value)| values[i * columns + j as usize] = value);
    table(py, values, columns)
}

/// The rows, columns and values of the entries that are not zero.
pub fn entries<'py>(
    py: Python<'py>,
    matrix: &Matrix,
) -> (Vector<'py, i64>, Vector<'py, i64>, Vector<'py>) {
    let (rows, columns): (Vec<_>, Vec<_>) =
        matrix.entries().map(|(i, j, _)| (i as i64, i64::from(j))).unzip();
    (rows.into_pyarray(py), columns.into_pyarray(py), PyArray1::from_slice(py, matrix.values()))
}

/// An empty vector that will be filled with this many values.
pub fn with_room<T>(length: usize) -> Vec<T> {
    let values = Vec::with_capacity(length);
    markovfit::prefer_huge_pages(values.as_ptr(), length);
    values
}
