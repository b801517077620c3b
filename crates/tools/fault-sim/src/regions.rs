//! Where each process is, in a cluster of several regions, and what can happen to a whole region.
//!
//! Gateways, game servers and bots take turns among the regions. All else is in the first, with the store.

use std::time::Duration;

use muster_types::{RegionName, Time};

use crate::process::Node;
use crate::world::World;

impl World {
    pub fn region_name(region: usize) -> RegionName {
        format!("region-{region}").parse().expect("a valid name")
    }

    /// Gives nothing in a cluster without regions.
    pub(crate) fn region_of(&self, node: Node) -> Option<usize> {
        let place = match node {
            Node::Gateway(at) | Node::Server(at) | Node::Bot(at) => at,
            Node::Matchmaker(_) | Node::Store | Node::Studio | Node::Test => 0,
        };
        place.checked_rem(self.blueprint.regions)
    }

    /// A script is everywhere.
    pub(crate) fn one_way(&self, from: Node, to: Node) -> Duration {
        let is_far =
            ![from, to].contains(&Node::Test) && self.region_of(from) != self.region_of(to);
        self.blueprint.between_regions / 2 * u32::from(is_far)
    }

    pub(crate) fn nodes(&self) -> Vec<Node> {
        let mut nodes = vec![Node::Store, Node::Studio];
        nodes.extend((0..self.gateways.len()).map(Node::Gateway));
        nodes.extend((0..self.matchmakers.len()).map(Node::Matchmaker));
        nodes.extend((0..self.servers.len()).map(Node::Server));
        nodes.extend((0..self.bots.len()).map(Node::Bot));
        nodes
    }

    /// Leaves out the players, who outlive their region and reach all the others.
    pub(crate) fn nodes_in(&self, region: usize) -> Vec<Node> {
        let is_there =
            |&node: &Node| !matches!(node, Node::Bot(_)) && self.region_of(node) == Some(region);
        self.nodes().into_iter().filter(is_there).collect()
    }

    /// Nothing passes between a region and the others until then.
    pub fn cut_off_region(&mut self, region: usize, until: Time) {
        let others = (0..self.blueprint.regions).filter(|&other| other != region);
        for outside in Vec::from_iter(others.flat_map(|other| self.nodes_in(other))) {
            for inside in self.nodes_in(region) {
                self.cut(inside, outside, until);
                self.cut(outside, inside, until);
            }
        }
    }
}
