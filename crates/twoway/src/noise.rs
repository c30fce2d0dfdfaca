//! The noise of a fitted model, as it is reported.

use crate::lines::Lines;
use crate::{Method, Noise, TwoWay};
use absentia_numeric::leverage::private_variances;
use absentia_numeric::stats::median;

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

/// The variances of `lines`, each with any spare factor that has taken up its noise.
fn variances(lines: &Lines, across: &Lines) -> Vec<f64> {
    if lines.centre.is_none() {
        return lines.variances.clone();
    }
    let typical = median(across.variances.iter().copied()).unwrap_or(0.0);
    let whole: Vec<f64> = lines.variances.iter().map(|own| own + typical).collect();
    // A precision of zero marks a constant, which has no freedom.
    let spreads: Vec<f64> = across.precision.iter().map(|&x| if x > 0.0 { x.powf(-0.5) } else { 0.0 }).collect();
    let private = private_variances(lines.width(), |line, k| lines.line(line)[k] * spreads[k], &whole);
    lines.variances.iter().zip(private).map(|(own, private)| own + private).collect()
}
