//! The gamma function, by Lanczos's approximation with 13 terms (the coefficients of Boost's `lanczos13m53`).
//!
//! CPython uses this in place of the C library's, so only the same steps give its last digits. Callers exclude poles.

use std::f64::consts::PI;

const G: f64 = 6.024_680_040_776_73;
const LOG_PI: f64 = 1.144_729_885_849_400_2;

/// The coefficients of the numerator and the denominator, from the constant term up.
const TERMS: [(f64, f64); 13] = [
    (23531376880.41076, 0.0),
    (42919803642.6491, 39916800.0),
    (35711959237.35567, 120543840.0),
    (17921034426.03721, 150917976.0),
    (6039542586.352028, 105258076.0),
    (1439720407.3117216, 45995730.0),
    (248874557.86205417, 13339535.0),
    (31426415.585400194, 2637558.0),
    (2876370.6289353725, 357423.0),
    (186056.26539522348, 32670.0),
    (8071.672002365816, 1925.0),
    (210.82427775157936, 66.0),
    (2.5066282746310002, 1.0),
];

fn lanczos_sum(x: f64) -> f64 {
    let (numerator, denominator) = if x < 5.0 {
        TERMS.iter().rev().fold((0.0, 0.0), |sums, terms| (sums.0 * x + terms.0, sums.1 * x + terms.1))
    } else {
        TERMS.iter().fold((0.0, 0.0), |sums, terms| (sums.0 / x + terms.0, sums.1 / x + terms.1))
    };
    numerator / denominator
}

/// `sin(pi * x)` for a positive `x`, with the argument reduced exactly.
fn sin_pi(x: f64) -> f64 {
    let turn = x % 2.0;
    match (2.0 * turn).round() as u8 {
        0 => (PI * turn).sin(),
        1 => (PI * (turn - 0.5)).cos(),
        2 => (PI * (1.0 - turn)).sin(),
        3 => -(PI * (turn - 1.5)).cos(),
        _ => (PI * (turn - 2.0)).sin(),
    }
}

pub fn gamma(x: f64) -> f64 {
    let (size, shift) = (x.abs(), G - 0.5);
    match x {
        ..=23.0 if x == x.floor() => return (2..x as u128).product::<u128>() as f64,
        _ if size < 1e-20 => return 1.0 / x,
        200.0.. => return f64::INFINITY,
        ..-200.0 => return 0.0 / -sin_pi(size),
        _ => {}
    }
    let y = size + shift;
    let rounding = if size > shift { y - size - shift } else { y - shift - size } * G / y;
    // The power alone would overflow for a large argument, so it is applied in halves.
    let powers = if size < 140.0 { [y.powf(size - 0.5), 1.0] } else { [y.powf(size / 2.0 - 0.25); 2] };
    if x < 0.0 {
        let factor = -PI / sin_pi(size) / size * y.exp() / lanczos_sum(size);
        (factor - rounding * factor) / powers[0] / powers[1]
    } else {
        let factor = lanczos_sum(size) / y.exp();
        (factor + rounding * factor) * powers[0] * powers[1]
    }
}

pub fn log_gamma(x: f64) -> f64 {
    let size = x.abs();
    match x {
        1.0 | 2.0 => return 0.0,
        _ if size < 1e-20 => return -size.ln(),
        _ => {}
    }
    let of_size = lanczos_sum(size).ln() - G + (size - 0.5) * ((size + G - 0.5).ln() - 1.0);
    if x < 0.0 { LOG_PI - sin_pi(size).abs().ln() - size.ln() - of_size } else { of_size }
}
