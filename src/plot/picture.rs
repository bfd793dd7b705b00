//! A chart as SVG or PNG.

use std::path::Path;

use super::chart::{Chart, Format};
use super::draw;
use crate::base::write_atomically;
use crate::{Error, Result};

impl Chart {
    /// The text of an SVG file.
    pub fn svg(&self) -> String {
        draw::svg(self)
    }

    /// The bytes of a PNG file.
    pub fn png(&self) -> Result<Vec<u8>> {
        draw::png(self).map_err(|cause| Error::Data(format!("the plot cannot be drawn: {cause}")))
    }

    /// Writes a `.svg` or a `.png` file. If that fails, an existing file stays as it was.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        let bytes = match Format::of(path.as_ref())? {
            Format::Svg => self.svg().into_bytes(),
            Format::Png => self.png()?,
        };
        write_atomically(path.as_ref(), |file| file.write_all(&bytes))
    }
}
