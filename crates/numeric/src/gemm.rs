//! Matrix products on plain slices, at full speed whether or not a factor is transposed.

/// A matrix borrowed from a slice.
#[derive(Debug, Clone, Copy)]
pub struct View<'a, T> {
    values: &'a [T],
    shape: (usize, usize),
    strides: (isize, isize),
}

impl<'a, T> View<'a, T> {
    /// Reads the start of `values` as a row-major matrix.
    ///
    /// # Panics
    /// If the slice is too short for that shape.
    pub fn new(values: &'a [T], rows: usize, columns: usize) -> Self {
        let values = &values[..rows.saturating_mul(columns)];
        Self { values, shape: (rows, columns), strides: (columns as isize, 1) }
    }

    /// The transpose, without copying.
    #[must_use]
    pub fn t(self) -> Self {
        let (shape, strides) = ((self.shape.1, self.shape.0), (self.strides.1, self.strides.0));
        Self { values: self.values, shape, strides }
    }
}

macro_rules! product {
    ($name:ident, $float:ty, $kernel:ident) => {
        /// Sets the row-major `c` to `alpha a b + beta c`, on the calling thread.
        ///
        /// # Panics
        /// If the shapes do not agree.
        #[allow(unsafe_code)]
        pub fn $name(alpha: $float, a: View<'_, $float>, b: View<'_, $float>, beta: $float, c: &mut [$float]) {
            let ((rows, inner), columns) = (a.shape, b.shape.1);
            assert!(inner == b.shape.0 && Some(c.len()) == rows.checked_mul(columns), "shapes differ");
            // SAFETY: a view's shape and strides stay inside its slice by construction, the length
            // of `c` was just checked, and a mutable slice cannot overlap the shared ones.
            unsafe {
                matrixmultiply::$kernel(
                    rows,
                    inner,
                    columns,
                    alpha,
                    a.values.as_ptr(),
                    a.strides.0,
                    a.strides.1,
                    b.values.as_ptr(),
                    b.strides.0,
                    b.strides.1,
                    beta,
                    c.as_mut_ptr(),
                    columns as isize,
                    1,
                );
            }
        }
    };
}
product!(gemm, f64, dgemm);
product!(gemm_f32, f32, sgemm);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn multiplies_a_transpose_and_accumulates() {
        let a = [1.0, 2.0, 3.0, 4.0, 5.0, 6.0];
        let mut c = [1.0; 2];
        gemm(2.0, View::new(&a, 3, 2).t(), View::new(&[1.0, 0.0, -2.0], 3, 1), 1.0, &mut c);
        assert_eq!(c, [-17.0, -19.0]);
    }
}
