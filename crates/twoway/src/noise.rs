//! The noise of a fitted model, as it is reported.

use crate::model::Lines;
use crate::{Method, Noise, TwoWay};
use absentia_numeric::kernels::{axpy, dot};
use absentia_numeric::{cholesky, stats};

/// A line with more leverage than this has a factor to itself.
const PRIVATE: f64 = 0.9;

pub(crate) fn report(model: &TwoWay) -> Option<Noise> {
    if model.method == Method::Svd {
        return None;
    }
    let mut rows = variances(&model.rows, &model.columns);
    let mut columns = variances(&model.columns, &model.rows);
    let shift = match model.method {
        Method::FaColumns => 0.0,
        _ => columns.iter().copied().reduce(f64::min)?,
    };
    for (variances, shift) in [(&mut rows, shift), (&mut columns, -shift)] {
        for variance in variances {
            *variance = (*variance + shift) * model.scale * model.scale;
        }
    }
    Some(Noise { rows, columns })
}

/// The variances of `lines`. A spare factor can take up the noise of one line, and leave the line
/// looking clean at no cost in likelihood. Such a line is given back the variance that the other lines
/// cannot predict: σ² h / (1 − h) at leverage h.
fn variances(lines: &Lines, across: &Lines) -> Vec<f64> {
    let width = lines.width();
    let typical = stats::median(across.variances.iter().copied()).unwrap_or(0.0);
    let mut gram = vec![0.0; width * width];
    for (line, variance) in lines.variances.iter().enumerate() {
        let factors = lines.line(line);
        for (row, factor) in gram.chunks_exact_mut(width).zip(factors) {
            axpy(factor / (variance + typical), factors, row);
        }
    }
    for (diagonal, &precision) in gram.iter_mut().step_by(width + 1).zip(&across.precision) {
        // A constant has no freedom, which an overwhelming prior expresses.
        *diagonal += if precision > 0.0 { precision } else { 1e200 };
    }
    if lines.centre.is_none() || !cholesky::factor(&mut gram, width) {
        return lines.variances.clone();
    }
    let restored = lines.variances.iter().enumerate().map(|(line, own)| {
        let mut whitened = lines.line(line).to_vec();
        cholesky::solve_lower(&gram, &mut whitened);
        let spread = dot(&whitened, &whitened);
        match spread / (own + typical) {
            leverage @ PRIVATE.. => own + spread / (1.0 - leverage).max(1e-12),
            _ => *own,
        }
    });
    restored.collect()
}
