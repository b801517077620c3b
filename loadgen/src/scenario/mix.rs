use std::fmt::{self, Display};
use std::marker::PhantomData;
use std::str::FromStr;

use rand::seq::IndexedRandom;
use rand::{Rng, RngExt};
use serde::de::{Deserialize, Deserializer, Error, MapAccess, Visitor};

const MAX_WEIGHT: f64 = 1e12;

/// One value, or several with weights: `"4g"` or `{ wifi = 3, 4g = 1 }` in a file, and `4g` or
/// `wifi=3,4g=1` in a flag.
#[derive(Debug, Clone, PartialEq)]
pub struct Mix<T, const MOST: usize = 16>(Vec<(T, f64)>);

impl<T, const MOST: usize> Mix<T, MOST> {
    pub(crate) fn only(value: T) -> Self {
        Self(vec![(value, 1.0)])
    }

    pub(crate) fn values(&self) -> impl Iterator<Item = &T> {
        self.0.iter().map(|(value, _)| value)
    }

    pub(crate) fn draw(&self, rng: &mut impl Rng) -> &T {
        let mut left = self.0.iter().map(|(_, weight)| weight).sum::<f64>() * rng.random::<f64>();
        let drawn = self.0.iter().find(|(_, weight)| {
            left -= weight;
            left < 0.0
        });
        &drawn.unwrap_or(&self.0[0]).0
    }

    /// Draws up to so many different values.
    pub(crate) fn draw_several(&self, count: usize, rng: &mut impl Rng) -> Vec<&T> {
        let drawn = self.0.sample_weighted(rng, count, |(_, weight)| *weight);
        drawn.into_iter().flatten().map(|(value, _)| value).collect()
    }

    pub(crate) fn try_map<U, E>(&self, map: impl Fn(&T) -> Result<U, E>) -> Result<Mix<U>, E> {
        let mapped = self.0.iter().map(|(value, weight)| Ok((map(value)?, *weight)));
        mapped.collect::<Result<_, E>>().map(Mix)
    }
}

impl<T: FromStr<Err: Display>, const MOST: usize> Mix<T, MOST> {
    fn weighted(entries: Vec<(String, f64)>) -> Result<Self, String> {
        let mut choices = Vec::new();
        for (name, weight) in entries {
            let value = name.trim().parse().map_err(|cause| format!("`{name}`: {cause}"))?;
            if !(0.0..=MAX_WEIGHT).contains(&weight) {
                return Err(format!("the weight of `{name}` must be 0 or more"));
            }
            choices.extend((weight > 0.0).then_some((value, weight)));
        }
        if !(1..=MOST).contains(&choices.len()) {
            return Err(format!("expected 1 to {MOST} values with a weight above 0"));
        }
        Ok(Self(choices))
    }
}

impl<T: FromStr<Err: Display>, const MOST: usize> FromStr for Mix<T, MOST> {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if !text.contains('=') {
            return Self::weighted(vec![(text.into(), 1.0)]);
        }
        let entries = text.split(',').map(|entry| {
            let (name, weight) = entry.rsplit_once('=')?;
            Some((name.into(), weight.trim().parse().ok()?))
        });
        Self::weighted(entries.collect::<Option<_>>().ok_or("expected weights, as in a=3,b=1")?)
    }
}

impl<'de, T: FromStr<Err: Display>, const MOST: usize> Deserialize<'de> for Mix<T, MOST> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(MixVisitor(PhantomData))
    }
}

struct MixVisitor<T, const MOST: usize>(PhantomData<T>);

impl<'de, T: FromStr<Err: Display>, const MOST: usize> Visitor<'de> for MixVisitor<T, MOST> {
    type Value = Mix<T, MOST>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("one value, or a table of values and their weights")
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<Self::Value, E> {
        text.parse().map_err(E::custom)
    }

    fn visit_i64<E: Error>(self, number: i64) -> Result<Self::Value, E> {
        self.visit_str(&number.to_string())
    }

    fn visit_f64<E: Error>(self, number: f64) -> Result<Self::Value, E> {
        self.visit_str(&number.to_string())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut table: A) -> Result<Self::Value, A::Error> {
        let entries = std::iter::from_fn(|| table.next_entry().transpose());
        Mix::weighted(entries.collect::<Result<_, _>>()?).map_err(A::Error::custom)
    }
}

#[cfg(test)]
mod tests {
    use rand::SeedableRng;
    use rand_chacha::ChaCha8Rng;

    use super::*;

    #[test]
    fn values_are_drawn_by_their_weights() {
        let mix = "1=3, 2=0, 5=1".parse::<Mix<u8>>().unwrap();
        let mut rng = ChaCha8Rng::seed_from_u64(1);
        let drawn: Vec<u8> = (0..4000).map(|_| *mix.draw(&mut rng)).collect();
        let times = |value| drawn.iter().filter(|&&it| it == value).count();
        assert!((2900..3100).contains(&times(1)) && times(1) + times(5) == 4000);
    }

    #[test]
    fn a_mix_that_cannot_be_drawn_from_is_refused() {
        for text in ["", "1=0", "1=-1,2=3", "1=NaN", "1=2,3", "x=1"] {
            assert!(text.parse::<Mix<u8>>().is_err(), "{text}");
        }
    }
}
