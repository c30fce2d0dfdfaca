//! `absentia upgrade`.

use crate::Console;
use absentia::io::Output;
use absentia::{AnyModel, Error, FORMAT_VERSION};
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Upgrade {
    /// A rating or matrix model of any release
    model: PathBuf,
    /// Where to write it; it may be the model itself, which earlier releases then cannot read
    #[arg(short, long, value_name = "MODEL")]
    output: PathBuf,
}

impl Upgrade {
    pub fn run(self, console: &Console) -> Result<(), Error> {
        let mut output = Output::create(&self.output)?;
        let (model, found) = AnyModel::load(&self.model, &console.control)?;
        console.say(found);
        model.write_to(&mut output).map_err(|error| error.about(output.name()))?;
        output.commit()?;
        console.say([format!("Wrote it in format {FORMAT_VERSION}.")]);
        Ok(())
    }
}
