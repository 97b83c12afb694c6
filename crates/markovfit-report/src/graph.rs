//! A model as a graph, with its states on an ellipse so that no edge crosses one.

use std::collections::BTreeMap;
use std::f64::consts::{PI, TAU};

use markovfit::{Kind, Model, Observation};

use crate::markup::{escaped, rounded, shortened};

const MOST_NODES: usize = 16;
const MOST_EDGES: usize = 40;
/// A less likely step is left out once the graph has too many.
const LEAST_SHARE: f64 = 0.02;
/// The steps over which a model's own use of its states is judged.
const HORIZON: usize = 50;
const RADIUS: f64 = 24.0;

type Point = [f64; 2];

struct Node {
    name: String,
    detail: String,
    visits: f64,
    initial: f64,
}

/// From one node to another, perhaps by an action.
type Link = (usize, usize, usize);

/// What a state is called, and more about it.
pub(crate) fn describe(model: &Model, state: usize) -> (String, String) {
    let name = model.state_names().map_or_else(|| state.to_string(), |names| names[state].clone());
    let detail = match model.observation() {
        Observation::Labelling(labelling) => {
            return (model.labels()[labelling[state] as usize].clone(), format!("state {name}"));
        }
        Observation::Emissions(emissions) => {
            let mut row = Vec::from_iter(emissions.row(state).iter());
            row.sort_by(|a, b| b.1.total_cmp(&a.1));
            let likeliest = row.iter().take(2).filter(|entry| entry.1 >= row[0].1 / 10.0);
            Vec::from_iter(likeliest.map(|&(label, p)| {
                format!("{} {p:.2}", shortened(&model.labels()[label as usize], 12))
            }))
            .join(", ")
        }
        numeric => {
            let means = &numeric.means().expect("it is numeric")[state];
            let shown =
                Vec::from_iter(means.iter().take(3).map(|&mean| rounded(mean, 3))).join(", ");
            format!("mean {shown}{}", if means.len() > 3 { ", …" } else { "" })
        }
    };
    (name, detail)
}

/// How often the first steps from the start use each row of the transitions.
fn own_use(model: &Model) -> Vec<f64> {
    let (jumps, rows) = (model.jump_probabilities(), model.rows_per_state());
    let (mut now, mut used) = (model.initial().to_vec(), vec![0.0; jumps.rows()]);
    for _ in 0..HORIZON {
        let mut next = vec![0.0; now.len()];
        for (row, used) in used.iter_mut().enumerate().filter(|(row, _)| now[row / rows] > 0.0) {
            let share = now[row / rows] / rows as f64;
            *used += share;
            jumps.row(row).iter().for_each(|(to, p)| next[to as usize] += share * p);
        }
        now = next;
    }
    used
}

struct Graph {
    nodes: Vec<Node>,
    /// Each with its expected use and its probability or rate.
    edges: Vec<(Link, f64, f64)>,
    remarks: Vec<String>,
}

impl Graph {
    fn new(model: &Model, used: &[f64]) -> Self {
        let (rows, sums, mut remarks) =
            (model.rows_per_state(), model.transitions().row_sums(), Vec::new());
        let labelling = match model.observation() {
            Observation::Labelling(own)
                if model.states() > MOST_NODES.max(model.labels().len()) =>
            {
                Some(own)
            }
            _ => None,
        };
        let node_of = |state: usize| labelling.map_or(state, |own| own[state] as usize);
        let mut nodes = Vec::from_iter(
            (0..labelling.map_or(model.states(), |_| model.labels().len())).map(|node| {
                let (name, detail) = labelling.map_or_else(
                    || describe(model, node),
                    |_| (model.labels()[node].clone(), String::new()),
                );
                Node { name, detail, visits: 0.0, initial: 0.0 }
            }),
        );
        // Of each node and action, the time spent or the steps taken.
        let (mut exposure, mut members) = (vec![0.0; nodes.len() * rows], vec![0; nodes.len()]);
        let flow = |row: usize| if sums[row] > 0.0 { (used[row] + 1e-12) / sums[row] } else { 0.0 };
        for (state, &initial) in model.initial().iter().enumerate() {
            nodes[node_of(state)].initial += initial;
            nodes[node_of(state)].visits += initial;
            members[node_of(state)] += 1;
            model
                .rows_of(state)
                .for_each(|row| exposure[node_of(state) * rows + row % rows] += flow(row));
        }
        for (row, to, value) in model.transitions().entries() {
            nodes[node_of(to as usize)].visits += flow(row) * value;
        }
        if labelling.is_some() {
            remarks.push(format!("The {} states are merged by their labels.", model.states()));
            let counted = nodes.iter_mut().zip(&members);
            counted.for_each(|(node, &count)| {
                node.detail = format!("{count} state{}", if count == 1 { "" } else { "s" })
            });
        }
        let mut kept = Vec::from_iter((0..nodes.len()).filter(|&node| members[node] > 0));
        kept.sort_by(|&a, &b| nodes[b].visits.total_cmp(&nodes[a].visits));
        if kept.len() > MOST_NODES {
            remarks
                .push(format!("The {MOST_NODES} most visited of {} nodes are shown.", kept.len()));
            kept.truncate(MOST_NODES);
        }
        let (mut places, mut flows) = (vec![None; nodes.len()], BTreeMap::<Link, f64>::new());
        (0..).zip(&kept).for_each(|(place, &node)| places[node] = Some(place));
        for (row, to, value) in model.transitions().entries() {
            if let (Some(from), Some(to)) =
                (places[node_of(row / rows)], places[node_of(to as usize)])
            {
                *flows.entry((from, to, row % rows)).or_default() += flow(row) * value;
            }
        }
        let edge =
            |(link, flow): (Link, f64)| (link, flow, flow / exposure[kept[link.0] * rows + link.2]);
        let (mut edges, all) =
            (Vec::from_iter(flows.iter().map(|(&link, &flow)| edge((link, flow)))), flows.len());
        edges.sort_by(|a, b| b.1.total_cmp(&a.1));
        let leaving =
            |from: usize| flows.range((from, 0, 0)..(from + 1, 0, 0)).map(|own| own.1).sum::<f64>();
        edges.retain(|edge| {
            edge.1 >= if all > MOST_NODES { LEAST_SHARE } else { 1e-4 } * leaving(edge.0.0)
        });
        edges.truncate(MOST_EDGES);
        remarks.extend(
            (edges.len() < all)
                .then(|| format!("The {} rarest of {all} edges are left out.", all - edges.len())),
        );
        let mut nodes = Vec::from_iter(nodes.into_iter().map(Some));
        Self { nodes: kept.iter().filter_map(|&node| nodes[node].take()).collect(), edges, remarks }
    }

    /// Each node's angle. The busiest path from the start runs clockwise from the left.
    fn angles(&self) -> Vec<f64> {
        let count = self.nodes.len();
        let mut order = Vec::from_iter(
            (0..count)
                .rev()
                .max_by(|&a, &b| self.nodes[a].initial.total_cmp(&self.nodes[b].initial)),
        );
        while order.len() < count {
            let from = |&node: &usize| {
                self.edges
                    .iter()
                    .map(|edge| edge.0)
                    .find(|link| link.0 == node && !order.contains(&link.1))
            };
            let next = order.iter().rev().find_map(from).map(|link| link.1);
            order.extend(next.or_else(|| (0..count).find(|node| !order.contains(node))));
        }
        let mut angles = vec![0.0; count];
        (0..)
            .zip(order)
            .for_each(|(place, node)| angles[node] = PI + TAU * f64::from(place) / count as f64);
        angles
    }
}

fn moved([x, y]: Point, angle: f64, distance: f64) -> Point {
    [x + distance * angle.cos(), y + distance * angle.sin()]
}

fn direction(from: Point, to: Point) -> f64 {
    (to[1] - from[1]).atan2(to[0] - from[0])
}

fn text([x, y]: Point, style: &str, words: &str) -> String {
    format!("<text x=\"{x:.0}\" y=\"{y:.0}\" dy=\"0.35em\" {style}>{}</text>", escaped(words))
}

/// A cubic curve with an arrowhead at its end.
fn arrow([from, a, b, to]: [Point; 4], width: f64, tip: &str) -> String {
    let back = direction(to, b);
    let (end, points) = (moved(to, back, 7.0), |all: &[Point]| {
        String::from_iter(all.iter().map(|[x, y]| format!("{x:.1},{y:.1} ")))
    });
    let head =
        points(&[to, moved(to, back + 0.4, 8.0 + width), moved(to, back - 0.4, 8.0 + width)]);
    format!(
        "<g><title>{}</title><path d=\"M {}C {}\" fill=\"none\" stroke=\"#8493a3\" stroke-width=\"{width:.1}\"/><polygon points=\"{head}\" fill=\"#66778a\"/></g>",
        escaped(tip),
        points(&[from]),
        points(&[a, b, end])
    )
}

/// The model as an SVG document. A large one is reduced to what is used most, and says so.
pub fn graph(model: &Model) -> String {
    draw(model, &own_use(model))
}

/// The same, given how often each row of the transitions is used.
pub(crate) fn draw(model: &Model, used: &[f64]) -> String {
    const HALO: &str = "stroke=\"#fff\" stroke-width=\"4\" paint-order=\"stroke\"";
    let graph = Graph::new(model, used);
    let (angles, count) = (graph.angles(), graph.nodes.len() as f64);
    let half = [90.0 + 28.0 * count.min(10.0), if count > 2.0 { 50.0 + 17.0 * count } else { 0.0 }];
    let centre = [half[0] + 170.0, half[1] + 95.0];
    let places = Vec::from_iter(
        angles
            .iter()
            .map(|angle| [centre[0] + half[0] * angle.cos(), centre[1] + half[1] * angle.sin()]),
    );
    let (mut shapes, mut words) = (String::new(), String::new());
    let busiest = graph.edges.first().map_or(1.0, |edge| edge.1);
    let mut drawn = Vec::<(usize, usize)>::new();
    for &((from, to, action), flow, value) in &graph.edges {
        // Actions between the same nodes share an arrow.
        if drawn.contains(&(from, to)) {
            continue;
        }
        drawn.push((from, to));
        let named = |action: usize, value: f64| match model.actions().get(action) {
            Some(name) => format!("{} {}", shortened(name, 10), rounded(value, 2)),
            None => rounded(value, 2),
        };
        let others = graph
            .edges
            .iter()
            .filter(|edge| (edge.0.0, edge.0.1) == (from, to) && edge.0.2 != action);
        let label = others
            .fold(named(action, value), |all, edge| format!("{all}, {}", named(edge.0.2, edge.2)));
        let (start, end) = (places[from], places[to]);
        let (curve, spot) = if from == to {
            // A loop points up or down, away from the node's name.
            let out = if angles[from].sin() > 0.01 { PI / 2.0 } else { -PI / 2.0 };
            let around = [(-0.5, RADIUS), (-0.6, 2.8 * RADIUS), (0.6, 2.8 * RADIUS), (0.5, RADIUS)];
            (
                around.map(|(turn, distance)| moved(start, out + turn, distance)),
                moved(start, out, 2.0 * RADIUS + 12.0),
            )
        } else {
            let (heading, length) =
                (direction(start, end), (end[0] - start[0]).hypot(end[1] - start[1]));
            let reach = RADIUS + (length - 2.0 * RADIUS) / 3.0;
            let (out, back) = (heading - 0.22, heading + PI + 0.22);
            let curve = [
                moved(start, out, RADIUS),
                moved(start, out, reach),
                moved(end, back, reach),
                moved(end, back, RADIUS + 1.0),
            ];
            let t: f64 = if length > 250.0 { 0.3 } else { 0.45 };
            let weights = [
                (1.0 - t).powi(3),
                3.0 * t * (1.0 - t).powi(2),
                3.0 * t * t * (1.0 - t),
                t.powi(3),
            ];
            (
                curve,
                [0, 1].map(|k| {
                    curve.iter().zip(weights).map(|(point, weight)| point[k] * weight).sum()
                }),
            )
        };
        let tip = format!("{} to {}: {label}", graph.nodes[from].name, graph.nodes[to].name);
        shapes += &arrow(curve, 0.8 + 3.5 * (flow / busiest).sqrt(), &tip);
        words += &text(
            spot,
            &format!("font-size=\"11\" fill=\"#3c4a59\" text-anchor=\"middle\" {HALO}"),
            &label,
        );
    }
    for ((node, &[x, y]), angle) in graph.nodes.iter().zip(&places).zip(&angles) {
        let (rim, tip) = (
            if node.initial >= 0.01 { 3.5 } else { 1.2 },
            escaped(&format!("{}: {}", node.name, node.detail)),
        );
        shapes += &format!(
            "<circle cx=\"{x:.1}\" cy=\"{y:.1}\" r=\"{RADIUS}\" fill=\"#e3eefa\" stroke=\"#1f65b0\" stroke-width=\"{rim}\"><title>{tip}</title></circle>"
        );
        let fits = node.name.chars().count() <= 6;
        words += &text(
            [x, y],
            "font-size=\"13\" font-weight=\"600\" text-anchor=\"middle\"",
            &if fits { shortened(&node.name, 6) } else { shortened(&node.name, 4) },
        );
        let start =
            (0.01..0.995).contains(&node.initial).then(|| format!("starts {:.2}", node.initial));
        let lines = Vec::from_iter(
            (!fits)
                .then(|| node.name.clone())
                .into_iter()
                .chain([node.detail.clone()])
                .chain(start),
        );
        let (side, anchor) = if angle.cos() > -0.01 { (1.0, "start") } else { (-1.0, "end") };
        let top = y + 24.0 * angle.sin() - 6.5 * (lines.len() - 1) as f64;
        for (place, line) in (0..).zip(&lines) {
            let style =
                format!("font-size=\"11\" fill=\"#1c2733\" text-anchor=\"{anchor}\" {HALO}");
            words += &text(
                [x + side * (RADIUS + 6.0), top + 13.0 * f64::from(place)],
                &style,
                &shortened(line, 24),
            );
        }
    }
    let meaning = match (model.kind(), model.time_unit()) {
        (Kind::Ctmc, Some(unit)) => format!("Edges show rates, with times in {unit}."),
        (Kind::Ctmc, None) => "Edges show rates.".to_owned(),
        _ => "Edges show probabilities.".to_owned(),
    };
    let notes =
        Vec::from_iter([format!("{meaning} A thick rim marks a start."), graph.remarks.join(" ")]);
    for (place, note) in (0..).zip(&notes) {
        words += &text(
            [8.0, 2.0 * centre[1] - 10.0 + 16.0 * f64::from(place)],
            "font-size=\"11\" fill=\"#526171\"",
            note,
        );
    }
    let (width, height) = (2.0 * centre[0], 2.0 * centre[1] + 18.0);
    format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{width}\" height=\"{height}\" viewBox=\"0 0 {width} {height}\" \
         font-family=\"sans-serif\" role=\"img\"><rect width=\"100%\" height=\"100%\" fill=\"#fff\"/>{shapes}{words}</svg>"
    )
}
