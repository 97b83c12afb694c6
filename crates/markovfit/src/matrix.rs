//! A matrix that stores only the entries that are not zero.

/// Compressed sparse rows, with ascending columns in each.
#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Matrix {
    column_count: usize,
    bounds: Vec<usize>,
    columns: Vec<u32>,
    values: Vec<f64>,
}

/// The entries of one row that are not zero.
#[derive(Clone, Copy, Debug)]
pub struct Row<'a> {
    /// Ascending.
    pub columns: &'a [u32],
    /// One for each column listed.
    pub values: &'a [f64],
}

impl<'a> Row<'a> {
    /// The entry in a column.
    pub fn get(self, column: u32) -> f64 {
        self.columns.binary_search(&column).map_or(0.0, |place| self.values[place])
    }

    /// The columns with their values.
    pub fn iter(self) -> impl Iterator<Item = (u32, f64)> + 'a {
        self.columns.iter().copied().zip(self.values.iter().copied())
    }
}

impl Matrix {
    /// A matrix without rows, to be filled by [`Self::push_row`].
    pub fn with_columns(columns: usize) -> Self {
        Self { column_count: columns, bounds: vec![0], columns: Vec::new(), values: Vec::new() }
    }

    /// The matrix with `entry(row, column)` in each place.
    pub fn from_fn(
        rows: usize,
        columns: usize,
        mut entry: impl FnMut(usize, usize) -> f64,
    ) -> Self {
        let mut matrix = Self::with_columns(columns);
        for row in 0..rows {
            matrix.push_row((0..columns).map(|column| (column as u32, entry(row, column))));
        }
        matrix
    }

    /// The matrix with these rows, as wide as the longest.
    pub fn from_rows(rows: &[impl AsRef<[f64]>]) -> Self {
        let columns = rows.iter().map(|row| row.as_ref().len()).max().unwrap_or(0);
        Self::from_fn(rows.len(), columns, |i, j| *rows[i].as_ref().get(j).unwrap_or(&0.0))
    }

    /// Appends a row from `(column, value)` pairs in any order. Values of one column add up.
    ///
    /// # Panics
    ///
    /// If a column is out of range.
    pub fn push_row(&mut self, entries: impl IntoIterator<Item = (u32, f64)>) {
        let start = self.columns.len();
        for (column, value) in entries.into_iter().filter(|entry| entry.1 != 0.0) {
            assert!((column as usize) < self.column_count, "column {column} is out of range");
            self.columns.push(column);
            self.values.push(value);
        }
        if !self.columns[start..].is_sorted_by(|a, b| a < b) {
            let mut row: Vec<_> =
                self.columns.drain(start..).zip(self.values.drain(start..)).collect();
            row.sort_by_key(|entry| entry.0);
            for same in row.chunk_by(|a, b| a.0 == b.0) {
                self.columns.push(same[0].0);
                self.values.push(same.iter().map(|entry| entry.1).sum());
            }
        }
        self.bounds.push(self.columns.len());
    }

    /// The matrix of the entries that `visit` adds, in any order and each place once. It is called
    /// twice, to count and to fill.
    pub(crate) fn from_visits(rows: usize, columns: usize, visit: impl Fn(&mut Entries)) -> Self {
        let mut entries =
            Entries { ends: vec![0; rows + 1], columns: Vec::new(), values: Vec::new() };
        visit(&mut entries);
        let mut total = 0;
        for end in &mut entries.ends {
            total += std::mem::replace(end, total);
        }
        let bounds = entries.ends.clone();
        (entries.columns, entries.values) = (vec![0; total], vec![0.0; total]);
        visit(&mut entries);
        let matrix = Self {
            column_count: columns,
            bounds,
            columns: entries.columns,
            values: entries.values,
        };
        if (0..rows).all(|row| matrix.row(row).columns.is_sorted()) {
            return matrix;
        }
        let mut sorted = Self::with_columns(columns);
        (0..rows).for_each(|row| sorted.push_row(matrix.row(row).iter()));
        sorted
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.bounds.len() - 1
    }

    /// The number of columns.
    pub fn columns(&self) -> usize {
        self.column_count
    }

    /// The number of entries that are not zero.
    pub fn entry_count(&self) -> usize {
        self.values.len()
    }

    /// The entries that are not zero, by rows.
    pub fn values(&self) -> &[f64] {
        &self.values
    }

    /// The sum of two matrices of one size.
    pub(crate) fn plus(&self, other: &Self) -> Self {
        let mut sum = Self::with_columns(self.column_count);
        (0..self.rows())
            .for_each(|row| sum.push_row(self.row(row).iter().chain(other.row(row).iter())));
        sum
    }

    /// One row.
    #[inline]
    pub fn row(&self, row: usize) -> Row<'_> {
        let place = self.bounds[row]..self.bounds[row + 1];
        Row { columns: &self.columns[place.clone()], values: &self.values[place] }
    }

    pub(crate) fn row_values_mut(&mut self, row: usize) -> &mut [f64] {
        &mut self.values[self.bounds[row]..self.bounds[row + 1]]
    }

    /// One row with its zeros.
    pub fn dense_row(&self, row: usize) -> Vec<f64> {
        let mut values = vec![0.0; self.column_count];
        self.row(row).iter().for_each(|(column, value)| values[column as usize] = value);
        values
    }

    /// All rows with their zeros.
    pub fn dense_rows(&self) -> Vec<Vec<f64>> {
        (0..self.rows()).map(|row| self.dense_row(row)).collect()
    }

    /// The sum of each row.
    pub fn row_sums(&self) -> Vec<f64> {
        (0..self.rows())
            .map(|row| self.row(row).values.iter().fold(0.0, |sum, value| sum + value))
            .collect()
    }

    /// One entry.
    pub fn get(&self, row: usize, column: usize) -> f64 {
        self.row(row).get(column as u32)
    }

    /// The row, column and value of each entry that is not zero, by rows.
    pub fn entries(&self) -> impl Iterator<Item = (usize, u32, f64)> {
        (0..self.rows()).flat_map(|i| self.row(i).iter().map(move |(j, value)| (i, j, value)))
    }

    /// The matrix with rows and columns exchanged.
    pub fn transposed(&self) -> Self {
        Self::from_visits(self.column_count, self.rows(), |entries| {
            self.entries().for_each(|(i, j, value)| entries.add(j as usize, i as u32, value));
        })
    }
}

/// Takes the entries of [`Matrix::from_visits`].
pub(crate) struct Entries {
    ends: Vec<usize>,
    columns: Vec<u32>,
    values: Vec<f64>,
}

impl Entries {
    #[inline]
    pub fn add(&mut self, row: usize, column: u32, value: f64) {
        if value != 0.0 {
            let place = self.ends[row];
            self.ends[row] += 1;
            if place < self.values.len() {
                (self.columns[place], self.values[place]) = (column, value);
            }
        }
    }
}
