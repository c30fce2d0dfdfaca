//! `absentia matrix impute`.

use super::reading::Reading;
use super::{Settings, methods, normalise_modes};
use crate::Console;
use crate::files::{Inputs, finish, is_standard, spare, title, write_model};
use crate::options::one_of;
use absentia::differential::{Normalise, sample_offsets};
use absentia::io::{MatrixFile, Output};
use absentia::matrix::{ApplyOptions, Matrix, Method, Model, Role};
use absentia::{Error, ModelFile};
use std::path::{Path, PathBuf};

const MOST_DRAWS: u64 = 200;

#[derive(clap::Args)]
pub struct Impute {
    /// The table, with features in rows; - is standard input
    table: PathBuf,
    /// Write here and not to standard output; it may be the table itself, or end in .parquet
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,
    /// The method
    #[arg(long, value_name = "M", default_value_t, value_parser = methods())]
    method: Method,
    /// Also write each filled cell's standard error, with 0 in the observed cells
    #[arg(long, value_name = "FILE")]
    se: Option<PathBuf>,
    /// Also write the noise of each row and column, with flags and their reasons
    #[arg(long, value_name = "FILE")]
    noise: Option<PathBuf>,
    /// Also write N tables for multiple imputation, named like OUT with .draw1 and so on
    #[arg(long, value_name = "N", requires = "output", value_parser = clap::value_parser!(u64).range(1..=MOST_DRAWS))]
    draws: Option<u64>,
    /// Write just the ids, any genes and the samples, on the modelled scale and with features in rows
    #[arg(long)]
    tidy: bool,
    /// With --tidy, auto shifts each sample so that the features that appear unchanged line up [default: none]
    #[arg(long, alias = "normalize", value_name = "HOW", requires = "tidy", value_parser = normalise_modes())]
    normalise: Option<Normalise>,
    /// Leave the gaps of features with fewer observed values than this
    #[arg(long, value_name = "N", default_value_t = 0)]
    min_observed: usize,
    /// Also save the model, which holds much of the table
    #[arg(long, value_name = "MODEL")]
    save: Option<PathBuf>,
    /// Apply a saved model, to new samples of its features or new features of its samples
    #[arg(long, value_name = "MODEL", conflicts_with_all = ["method", "missing", "log", "rank", "max_iter", "tol", "save"])]
    model: Option<PathBuf>,
    /// What is new to the saved model [default: what the labels show]
    #[arg(long, value_name = "WHAT", requires = "model", value_parser = one_of([("samples", Role::NewSamples), ("features", Role::NewFeatures)]))]
    new: Option<Role>,
    /// Also write one self-contained HTML page with figures
    #[arg(long, value_name = "FILE.html")]
    report: Option<PathBuf>,
    #[command(flatten)]
    settings: Settings,
    #[command(flatten)]
    reading: Reading,
}

/// `filled.tsv.gz` becomes `filled.draw3.tsv.gz`.
fn draw_path(output: &Path, number: u64) -> PathBuf {
    match output.extension().map(|ending| ending.to_string_lossy()) {
        Some(ending) if ending.eq_ignore_ascii_case("gz") => {
            draw_path(&output.with_extension(""), number).with_added_extension(&*ending)
        }
        Some(ending) => output.with_extension(format!("draw{number}.{ending}")),
        None => output.with_extension(format!("draw{number}")),
    }
}

/// `table` less each sample's offset, if there are any.
fn shifted(mut table: Matrix, offsets: &[f64]) -> Matrix {
    table.values_mut().iter_mut().zip(offsets.iter().cycle()).for_each(|(value, offset)| *value -= offset);
    table
}

impl Impute {
    /// What `--normalise` takes from each sample. It is learned from the observed cells of `filled` alone.
    fn offsets(&self, file: &MatrixFile, filled: &Matrix, console: &Console) -> Result<Vec<f64>, Error> {
        if self.normalise != Some(Normalise::Auto) {
            return Ok(Vec::new());
        }
        let mut observed = filled.clone();
        let cells = observed.values_mut().iter_mut().zip(file.matrix.values());
        cells.filter(|(_, given)| given.is_nan()).for_each(|(cell, given)| *cell = *given);
        let offsets = sample_offsets(&observed, file.design.as_ref())?.unwrap_or_default();
        console.say([match offsets.iter().map(|offset| offset.abs()).reduce(f64::max) {
            Some(most) => format!("Normalised: each sample was shifted, by at most {most:.2}."),
            None => "Warning: the table has too few features to be normalised, and was not.".into(),
        }]);
        Ok(offsets)
    }

    fn check(&self, method: Method) -> Result<(), Error> {
        let lacking = [
            ("--se", self.se.is_some() && !method.gives_uncertainty()),
            ("--draws", self.draws.is_some() && !method.gives_uncertainty()),
            ("--noise", self.noise.is_some() && !method.gives_noise()),
        ];
        if let Some((option, _)) = lacking.iter().find(|(_, lacking)| *lacking) {
            return Err(Error::Usage(format!("the method {method} cannot give {option}")));
        }
        let to_standard = |path: &&Option<PathBuf>| path.as_deref().is_some_and(is_standard);
        let main = usize::from(self.output.as_deref().is_none_or(is_standard));
        if main + [&self.se, &self.noise, &self.save, &self.report].iter().filter(|path| to_standard(path)).count() > 1
            || (main == 1 && self.draws.is_some())
        {
            return Err(Error::Usage("only one result can go to standard output: name files for the others".into()));
        }
        Ok(())
    }

    /// Opens the draws' files. Further draws of an earlier run would be pooled with them by a glob, so they are refused.
    fn draw_outputs(&self, inputs: &Inputs<'_>, console: &Console) -> Result<Vec<Output>, Error> {
        let (Some(path), count) = (&self.output, self.draws.unwrap_or(0)) else {
            return Ok(Vec::new());
        };
        let stale = Vec::from_iter((count + 1..=MOST_DRAWS).map(|it| draw_path(path, it)).filter(|it| it.exists()));
        if let (Some(first), Some(last)) = (stale.first(), stale.last()) {
            let to = if first == last { String::new() } else { format!(" to {}", last.display()) };
            let cause = format!("an earlier run left {}{to}", first.display());
            if count > 0 {
                return Err(Error::Usage(format!(
                    "{cause}, which would pass for draws of this one: remove them, or name another output"
                )));
            }
            console.say([format!("Warning: {cause}, which this run does not replace.")]);
        }
        (1..=count).map(|number| inputs.output(Some(&draw_path(path, number)))).collect()
    }

    fn write(&self, file: &MatrixFile, values: &Matrix, every_cell: bool, output: &mut Output) -> Result<(), Error> {
        Ok(match (self.tidy, every_cell) {
            (true, _) => file.write_tidy(values, output),
            (false, true) => file.layout.write_replaced(values, output),
            (false, false) => file.layout.write_filled(values, output),
        }?)
    }

    pub fn run(self, seed: u64, console: &Console) -> Result<(), Error> {
        let (options, control) = (self.settings.options(self.method, seed), &console.control);
        options.check()?;
        let saved = self.model.as_ref().map(Model::load).transpose()?;
        self.check(saved.as_ref().map_or(self.method, Model::method))?;
        let inputs = Inputs::new([Some(&self.table), self.model.as_ref(), self.reading.design.as_ref()])?;
        // The filled table holds all that the input does, so it alone may take the input's place.
        let mut output = inputs.output_over((!self.tidy).then_some(&self.table), self.output.as_ref())?;
        let (mut se, mut noise) =
            (inputs.optional_output(self.se.as_ref())?, inputs.optional_output(self.noise.as_ref())?);
        let (mut save, mut report) = (inputs.document(self.save.as_ref())?, inputs.document(self.report.as_ref())?);
        let mut outputs = self.draw_outputs(&inputs, console)?;

        let file = self.reading.table(&self.table, console)?;
        if !file.layout.is_verbatim() || output.is_parquet() {
            self.output.iter().try_for_each(|path| spare(&self.table, path))?;
        }
        let log = file.log_mode(options.log);
        let options = options.with_log(log).with_design(file.design.clone());
        let (table, about) = (&file.matrix, |error: Error| error.about(&file.detected.name));
        let model = saved.map_or_else(|| Model::fit(table, &options, control), Ok).map_err(about)?;
        if self.normalise == Some(Normalise::Auto) && model.scale().shared().is_none() {
            return Err(about(Error::Data(
                "the features have units of their own, so --normalise cannot line the samples up".into(),
            )));
        }
        let applying = ApplyOptions::default()
            .with_role(self.new)
            .with_min_observed(self.min_observed)
            .with_modelled_scale(self.tidy)
            .with_complete(false);
        let application = model.apply(table, &applying).map_err(about)?;
        let filled = match &mut se {
            Some(output) => {
                let (filled, errors) = application.fill_with_errors(control).map_err(about)?;
                self.write(&file, &errors, true, output)?;
                filled
            }
            None => application.fill(control).map_err(about)?,
        };
        let offsets = self.offsets(&file, &filled, console)?;
        for (output, number) in outputs.iter_mut().zip(1..) {
            let draw = application.draw(seed, number, control).map_err(about)?;
            self.write(&file, &shifted(draw, &offsets), false, output)?;
        }
        if console.is_heard() || noise.is_some() || report.is_some() {
            let inspection = application.inspect();
            for sentences in [inspection.summary(), model.summary(), application.summary()] {
                console.say_together(sentences);
            }
            noise.iter_mut().try_for_each(|output| inspection.quality.results(file.samples_in_rows).write(output))?;
            let page = || application.report(&title(&self.table), &inspection, &filled);
            report.iter_mut().try_for_each(|output| output.write_bytes(page().as_bytes()))?;
        }
        save.iter_mut().try_for_each(|output| write_model(&model, output))?;
        outputs.extend([se, noise, save, report].into_iter().flatten());
        let written = self.write(&file, &shifted(filled, &offsets), false, &mut output);
        finish(output, written, outputs)
    }
}
