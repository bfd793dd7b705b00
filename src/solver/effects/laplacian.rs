//! A preconditioner for effects that are badly connected.
//!
//! Beside the main effect, each other one makes a weighted graph, whose Laplacian is its own block
//! of the Schur complement. Eliminating a node exactly would join all its neighbours. A random tree
//! among them has the same weights on average and adds no edges, so the factor stays sparse on any
//! graph. This is the approximate Cholesky factorisation of Gao, Kyng and Spielman (2023).

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;

use rayon::prelude::*;

use super::network::Network;
use crate::math::line::Line;
use crate::math::random::Stream;

/// A neighbour, and the weight of the way there.
type Edge = (u32, f64);

/// The nodes in the order of their elimination.
#[derive(Default)]
pub struct Elimination {
    /// Each with one over its weight, or 0 if it was the last of its part of the graph, and the
    /// number of its entries in `shares`.
    pivots: Vec<(u32, f64, usize)>,
    shares: Vec<Edge>,
}

/// The edges of one node, with each neighbour once.
struct Star {
    edges: Vec<Edge>,
    /// One more than each neighbour's place in `edges`, and otherwise 0.
    places: Vec<u32>,
    tails: Vec<f64>,
}

impl Star {
    fn new(nodes: usize) -> Self {
        Self {
            edges: Vec::new(),
            places: vec![0; nodes],
            tails: Vec::new(),
        }
    }

    fn gather(&mut self, edges: impl Iterator<Item = Edge>) {
        self.edges.clear();
        for (node, weight) in edges {
            match &mut self.places[node as usize] {
                place @ 0 => {
                    self.edges.push((node, weight));
                    *place = self.edges.len() as u32;
                }
                place => self.edges[*place as usize - 1].1 += weight,
            }
        }
        (self.edges.iter()).for_each(|edge| self.places[edge.0 as usize] = 0);
    }

    /// Joins each neighbour to one heavier neighbour, drawn by weight. Returns the star's weight.
    fn dissolve(&mut self, random: &mut Stream, mut join: impl FnMut(u32, u32, f64)) -> f64 {
        self.edges.sort_unstable_by(|a, b| b.1.total_cmp(&a.1));
        self.tails.clear();
        let total: f64 = self.edges.iter().map(|edge| edge.1).sum();
        let mut heavier = 0.0;
        for &(node, weight) in &self.edges {
            if heavier > 0.0 {
                let drawn = random.uniform() * heavier;
                let other = self.tails.partition_point(|&tail| tail < drawn);
                let other = self.edges[other.min(self.tails.len() - 1)].0;
                join(node, other, weight * (heavier / total));
            }
            heavier += weight;
            self.tails.push(heavier);
        }
        total
    }
}

impl Elimination {
    pub fn of(network: &Network<'_>) -> Self {
        let mut graph = graph_of(network);
        let mut degrees = Vec::from_iter(graph.iter().map(|edges| edges.len()));
        let mut queue = BinaryHeap::from_iter(degrees.iter().copied().zip(0u32..).map(Reverse));
        let (mut star, mut random) = (Star::new(graph.len()), Stream::new(0, 0, 0));
        let (mut is_gone, mut factor) = (vec![false; graph.len()], Self::default());
        while let Some(Reverse((degree, node))) = queue.pop() {
            let own = node as usize;
            // Degrees are brought up to date only here, so the order is roughly by least degree.
            if degrees[own] > degree + degree / 4 {
                queue.push(Reverse((degrees[own], node)));
                continue;
            }
            is_gone[own] = true;
            let edges = std::mem::take(&mut graph[own]).into_iter();
            let edges = edges.filter(|edge| !is_gone[edge.0 as usize]);
            star.gather(edges.inspect(|edge| degrees[edge.0 as usize] -= 1));
            let total = star.dissolve(&mut random, |a, b, weight| {
                for (from, to) in [(a, b), (b, a)] {
                    graph[from as usize].push((to, weight));
                    degrees[from as usize] += 1;
                }
            });
            let inverse = if total.is_normal() {
                total.recip()
            } else {
                0.0
            };
            let shares = star
                .edges
                .iter()
                .map(|&(to, weight)| (to, weight * inverse));
            factor.shares.extend(shares);
            factor.pivots.push((node, inverse, star.edges.len()));
        }
        factor
    }

    pub fn solve(&self, values: &mut [Line]) {
        let mut shares = &self.shares[..];
        for &(node, inverse, count) in &self.pivots {
            let own = values[node as usize];
            for &(to, share) in shares.split_off(..count).unwrap_or_default() {
                let sum = &mut values[to as usize].0;
                *sum = std::array::from_fn(|lane| sum[lane] + share * own.0[lane]);
            }
            values[node as usize].0 = own.0.map(|value| value * inverse);
        }
        let mut shares = &self.shares[..];
        for &(node, _, count) in self.pivots.iter().rev() {
            let mut sum = values[node as usize].0;
            for &(from, share) in shares.split_off(shares.len() - count..).unwrap_or_default() {
                let other = &values[from as usize].0;
                sum = std::array::from_fn(|lane| sum[lane] + share * other[lane]);
            }
            values[node as usize].0 = sum;
        }
    }
}

/// The other levels' edges, once every main group is dissolved.
fn graph_of(network: &Network<'_>) -> Vec<Vec<Edge>> {
    let (cells, nodes) = (network.cells, network.of_others.len());
    let of_task = |runs: &Range<usize>| {
        let (mut star, mut random) = (Star::new(nodes), Stream::new(0, 1, runs.start as u64));
        // Where the same two levels meet again and again, as years do, their edges merge here.
        let mut recent = vec![(0, 0, 0.0); 1 << 14];
        let mut edges = Vec::new();
        for run in runs.clone() {
            let within = cells.of_run(run);
            let (weights, levels) = (&network.weights[within.clone()], cells.others(within));
            for effect in 0..cells.breadth() {
                let own = levels[effect..].iter().step_by(cells.breadth());
                star.gather(own.copied().zip(weights.iter().copied()));
                star.dissolve(&mut random, |a, b, weight| {
                    let (a, b) = (a.min(b), a.max(b));
                    let place = (a as usize * 37 + b as usize) % recent.len();
                    match &mut recent[place] {
                        known if (known.0, known.1) == (a, b) => known.2 += weight,
                        known => edges.push(std::mem::replace(known, (a, b, weight))),
                    }
                });
            }
        }
        edges.extend(recent);
        edges.retain(|edge| edge.2 > 0.0);
        edges
    };
    let parts: Vec<_> = cells.tasks.par_iter().map(of_task).collect();
    let mut upper = vec![Vec::new(); nodes];
    for (a, b, weight) in parts.into_iter().flatten() {
        upper[a as usize].push((b, weight));
    }
    let (mut graph, mut star) = (vec![Vec::new(); nodes], Star::new(nodes));
    for (node, edges) in (0..).zip(upper) {
        star.gather(edges.into_iter());
        for &(other, weight) in &star.edges {
            graph[node as usize].push((other, weight));
            graph[other as usize].push((node, weight));
        }
    }
    graph
}
