use std::fmt::Write;

use super::{Columns, Value};

const MAX_ROWS: usize = 128;

pub(crate) struct Statement {
    pub(crate) shape: Shape,
    pub(crate) values: Vec<Value>,
}

/// The key of a prepared statement. There are few of these, so each is prepared once.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Shape {
    sql: &'static str,
    rows: usize,
    width: usize,
}

impl Statement {
    pub(super) fn new(sql: &'static str, parameters: impl Columns) -> Self {
        let mut values = Vec::new();
        parameters.append_to(&mut values);
        Self { shape: Shape { sql, rows: 0, width: 0 }, values }
    }

    /// Splits the rows among statements, each of which takes a power of two.
    pub(super) fn for_each(
        sql: &'static str,
        rows: impl IntoIterator<Item = impl Columns>,
    ) -> Vec<Self> {
        let mut values = Vec::new();
        let count = rows.into_iter().map(|row| row.append_to(&mut values)).count();
        let width = values.len() / count.max(1);
        let (mut values, mut left, mut statements) = (values.into_iter(), count, Vec::new());
        while left > 0 {
            let rows = MAX_ROWS.min(1 << left.ilog2());
            let values = values.by_ref().take(rows * width).collect();
            statements.push(Self { shape: Shape { sql, rows, width }, values });
            left -= rows;
        }
        statements
    }
}

impl Shape {
    pub(crate) fn only_reads(self) -> bool {
        self.sql.starts_with("SELECT")
    }

    /// Returns the SQL, with `marker` before the number of each parameter.
    pub(crate) fn text(self, marker: &str) -> String {
        let mut rows = String::new();
        for index in 0..self.rows * self.width {
            let before = match index {
                0 => "(",
                _ if index % self.width == 0 => "), (",
                _ => ", ",
            };
            _ = write!(rows, "{before}?{}", index + 1);
        }
        self.sql.replace("{rows}", &(rows + ")")).replace('?', marker)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rows_are_split_into_powers_of_two() {
        let statements = Statement::for_each("VALUES {rows}", (0..259_u64).map(|n| (n, n)));
        let sizes: Vec<_> = statements.iter().map(|it| it.values.len() / 2).collect();
        assert_eq!(sizes, [128, 128, 2, 1]);
        assert_eq!(statements[2].shape.text("$"), "VALUES ($1, $2), ($3, $4)");
    }
}
