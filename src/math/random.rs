//! Random numbers addressed by a counter. libm keeps them the same on every platform.

/// The multipliers of [`mix`], from Chris Wellons' public domain `lowbias32`.
pub const MIX: [u32; 2] = [0x7feb_352d, 0x846c_a68b];

/// A bijection in which each input bit flips about half of the output bits.
#[inline(always)]
pub fn mix(x: u32) -> u32 {
    let x = (x ^ (x >> 16)).wrapping_mul(MIX[0]);
    let x = (x ^ (x >> 15)).wrapping_mul(MIX[1]);
    x ^ (x >> 16)
}

/// The same for 64 bits: the last step of SplitMix64.
pub fn scramble(x: u64) -> u64 {
    let x = (x ^ (x >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let x = (x ^ (x >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    x ^ (x >> 31)
}

/// A short SplitMix64 sequence that belongs to one seed, purpose and index.
pub struct Stream(u64);

impl Stream {
    pub const COLUMNS: u64 = 1;
    pub const COEFFICIENTS: u64 = 2;
    pub const TARGETS: u64 = 3;
    pub const SPARSE_CELLS: u64 = 1 << 8;
    pub const SPARSE_COEFFICIENTS: u64 = 2 << 8;

    pub fn new(seed: u64, purpose: u64, index: u64) -> Self {
        let key = Self(Self(seed).next() ^ purpose).next();
        Self(Self(key ^ index).next())
    }

    fn next(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        scramble(self.0)
    }

    pub fn bits(&mut self) -> u32 {
        (self.next() >> 32) as u32
    }

    /// Strictly between 0 and 1.
    pub fn uniform(&mut self) -> f64 {
        ((self.next() >> 12) as f64 + 0.5) / (1u64 << 52) as f64
    }

    pub fn normal(&mut self) -> f64 {
        let radius = (-2.0 * libm::log(self.uniform())).sqrt();
        radius * libm::cos(std::f64::consts::TAU * self.uniform())
    }

    pub fn gumbel(&mut self) -> f64 {
        -libm::log(-libm::log(self.uniform()))
    }

    /// With a scale of 1, by Marsaglia and Tsang's method.
    pub fn gamma(&mut self, shape: f64) -> f64 {
        if shape < 1.0 {
            return self.gamma(shape + 1.0) * libm::pow(self.uniform(), shape.recip());
        }
        let mode = shape - 1.0 / 3.0;
        loop {
            let x = self.normal();
            let root = 1.0 + x / (9.0 * mode).sqrt();
            let cube = root * root * root;
            let bound = 0.5 * x * x + mode * (1.0 - cube + libm::log(cube));
            if root > 0.0 && libm::log(self.uniform()) < bound {
                return mode * cube;
            }
        }
    }

    /// By inversion, which is sound while `exp(-mean)` does not underflow.
    pub fn poisson(&mut self, mean: f64) -> f64 {
        let (mut left, mut mass, mut count) = (self.uniform(), libm::exp(-mean), 0.0);
        while left > mass && mass > 0.0 {
            left -= mass;
            count += 1.0;
            mass *= mean / count;
        }
        count
    }
}
