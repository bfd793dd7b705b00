//! The commonest families under their canonical links, each with one short formula.

mod linear;
mod logistic;
mod multinomial;
mod poisson;

pub use linear::Linear;
pub use logistic::Logistic;
pub use multinomial::Multinomial;
pub use poisson::Poisson;
