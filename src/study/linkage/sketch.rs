//! Drawings of a linkage with the paths of its points, for figures and for the video.

use crate::format::short;
use crate::linkage::{Assembly, Link, Mechanism, ReachGoal, Vec2};
use crate::math::SortWith;
use crate::report::plot::{Color, Label, Line, Marker, Panel, Series, Style};
use std::f64::consts::TAU;
use std::sync::Arc;

/// The poses of a motion, whatever the steps of its table, and how many of them make one picture.
const POSES: usize = 360;
const POSES_PER_PICTURE: usize = 4;

/// Beyond this many points, their names and their colours would be a blot.
const MOST_NAMED: usize = 20;

const STEEL: Color = Color(0x7A8794);
const DRIVE: Style = bar(Color(0x24303C));
const LINK: Style = bar(STEEL);
const GROUND: Style = outline(3, 11.0);
pub const TARGET: Style = Style { color: Color::INK, line: Line::None, marker: Marker::Cross, fill: None };

const fn bar(color: Color) -> Style {
    Style { color, line: Line::Solid(5.0), marker: Marker::None, fill: None }
}

const fn outline(corners: usize, radius: f64) -> Style {
    Style {
        color: Color::INK,
        line: Line::None,
        marker: Marker::Outline { corners, turn: 0.0, radius },
        fill: None,
    }
}

pub fn series(points: impl IntoIterator<Item = Vec2>, style: Style) -> Series {
    Series { points: points.into_iter().map(Into::into).collect(), style }
}

/// The first turn of a linkage as far as it goes, or its way to a target.
pub struct Sketch {
    mechanism: Arc<Mechanism>,
    /// The caption and the points of each pose.
    poses: Vec<(String, Vec<Vec2>)>,
    /// The points whose paths are shown.
    pub traced: Vec<usize>,
    pub target: Vec<Vec2>,
}

impl Sketch {
    pub fn turning(start: &Assembly) -> Self {
        let (mut assembly, mut sketch) = (start.clone(), Self::new(start));
        for pose in 0..=POSES {
            let is_locked = assembly.turn_to(360.0 * pose as f64 / POSES as f64).is_err();
            let caption = format!("{}{}°", if is_locked { "locked at " } else { "" }, short(assembly.turned));
            sketch.poses.push((caption, assembly.points()));
            if is_locked {
                break;
            }
        }
        sketch
    }

    pub fn reaching(start: &Assembly, ReachGoal { point, target }: ReachGoal) -> Self {
        let mut assembly = start.clone();
        let poses = (0..=POSES).map(|pose| {
            assembly.drag(point, start.point(point).lerp(&target, pose as f64 / POSES as f64));
            (format!("{} from the target", short((assembly.point(point) - target).norm())), assembly.points())
        });
        Self { poses: poses.collect(), target: vec![target], ..Self::new(start) }
    }

    pub fn still(start: &Assembly) -> Self {
        Self { poses: vec![(String::new(), start.points())], ..Self::new(start) }
    }

    fn new(start: &Assembly) -> Self {
        let mechanism = start.mechanism.clone();
        let traced = (0..mechanism.drawn.len()).filter(|&point| !mechanism.is_fixed(point)).collect();
        Self { mechanism, poses: Vec::new(), traced, target: Vec::new() }
    }

    pub fn path(&self, point: usize) -> impl Iterator<Item = Vec2> {
        self.poses.iter().map(move |(_, points)| points[point])
    }

    fn path_style(&self, index: usize) -> Style {
        Style::line(Color::clearest(if self.traced.len() > MOST_NAMED { 0 } else { index }))
    }

    pub fn legend(&self) -> Vec<(String, Style)> {
        let paths = self.traced.iter().enumerate().filter(|_| self.traced.len() <= MOST_NAMED);
        let paths = paths
            .map(|(index, &point)| (self.mechanism.point_name(point).to_owned(), self.path_style(index)));
        let drawing = &self.mechanism.drawing;
        let parts = [
            ("drive", DRIVE, drawing.drive.is_some()),
            ("fixed", GROUND, !drawing.fixed.is_empty()),
            ("target", TARGET, !self.target.is_empty()),
        ];
        parts
            .into_iter()
            .filter(|part| part.2)
            .map(|(name, style, _)| (name.to_owned(), style))
            .chain(paths)
            .collect()
    }

    /// The first pose, or with a target of one point the last, over the whole paths.
    pub fn drawing(&self) -> Panel {
        let (last, mut panel) = (self.poses.len() - 1, self.frame(None));
        let is_reach = self.target.len() == 1;
        let ghost = Style { line: Line::Solid(3.0), ..bar(STEEL.pale()) };
        panel.series.extend(
            self.mechanism
                .links
                .iter()
                .filter(|_| is_reach)
                .map(|link| series(corners(link, &self.poses[0].1), ghost)),
        );
        self.add(&mut panel, if is_reach { last } else { 0 }, last);
        panel
    }

    pub fn pictures(&self) -> usize {
        (self.poses.len() - 1).div_ceil(POSES_PER_PICTURE) + 1
    }

    pub fn picture(&self, index: usize, aspect: f64) -> Panel {
        let (pose, mut panel) =
            ((index * POSES_PER_PICTURE).min(self.poses.len() - 1), self.frame(Some(aspect)));
        self.add(&mut panel, pose, pose);
        Panel { title: self.poses[pose].0.clone(), ..panel }
    }

    fn frame(&self, aspect: Option<f64>) -> Panel {
        let points = self.poses.iter().flat_map(|(_, points)| points).chain(&self.target);
        Panel::of_plane(points.map(AsRef::as_ref), aspect)
    }

    /// The links in one `pose`, over the paths as far as the pose `until`.
    fn add(&self, panel: &mut Panel, pose: usize, until: usize) {
        let (mechanism, points) = (&self.mechanism, &self.poses[pose].1);
        let paths = self
            .traced
            .iter()
            .enumerate()
            .map(|(index, &point)| series(self.path(point).take(until + 1), self.path_style(index)));
        let links = mechanism.links.iter().enumerate().map(|(number, link)| {
            series(corners(link, points), if mechanism.drawing.drive == Some(number) { DRIVE } else { LINK })
        });
        panel.series.extend(paths.chain(links).chain([
            series(mechanism.drawing.fixed.iter().map(|&point| points[point]), GROUND),
            series(points.iter().copied(), Style::marks(Color::WHITE, Marker::Dot)),
            series(points.iter().copied(), outline(24, 3.8)),
            series(self.target.iter().copied(), TARGET),
        ]));
        let named = points.iter().enumerate().filter(|_| points.len() <= MOST_NAMED);
        panel.labels = named
            .map(|(point, &place)| Label {
                text: mechanism.point_name(point).to_owned(),
                at: place.into(),
                side: self.open_side(point, points).into(),
            })
            .collect();
    }

    /// The middle of the widest angle between the links at a `point`.
    fn open_side(&self, point: usize, points: &[Vec2]) -> Vec2 {
        let others =
            self.mechanism.seats[point].iter().flat_map(|seat| &self.mechanism.links[seat.link].points);
        let ways = others.filter(|&&other| other != point).map(|&other| points[other] - points[point]);
        let mut bearings: Vec<f64> = ways.map(|way| way.y.atan2(way.x)).collect();
        bearings.sort_with(f64::total_cmp);
        if let Some(&first) = bearings.first() {
            bearings.push(first + TAU);
        }
        let widest = bearings.windows(2).max_by(|a, b| (a[1] - a[0]).total_cmp(&(b[1] - b[0])));
        let (sine, cosine) = widest.map_or(0.0, |ends| 0.5 * (ends[0] + ends[1])).sin_cos();
        Vec2::new(cosine, sine)
    }
}

/// A link's points in order round their mean, back to the first.
fn corners(link: &Link, points: &[Vec2]) -> Vec<Vec2> {
    let mut corners: Vec<Vec2> = link.points.iter().map(|&point| points[point]).collect();
    let center = corners.iter().sum::<Vec2>() / corners.len() as f64;
    let bearing = |corner: &Vec2| (corner.y - center.y).atan2(corner.x - center.x);
    corners.sort_with(|a, b| bearing(a).total_cmp(&bearing(b)));
    if corners.len() > 2 {
        corners.push(corners[0]);
    }
    corners
}
