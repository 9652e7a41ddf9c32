//! A package from outside: one function and one operator, built on the public API alone.

use freshet::{Function, Operator, Package};
use serde::{Deserialize, Serialize};

const EARTH_RADIUS_KM: f64 = 6371.0;

#[derive(Clone, Copy, Deserialize)]
struct Point {
    lat: f64,
    lon: f64,
}

#[derive(Deserialize)]
struct Site {
    name: String,
    #[serde(flatten)]
    point: Point,
}

/// The properties of `find nearest`.
#[derive(Deserialize)]
struct Search {
    among: Vec<Site>,
    within: Option<f64>,
}

#[derive(Serialize)]
struct Nearest {
    site: String,
    km: f64,
}

pub fn package() -> Package {
    let distance =
        Function::new("distance", "The kilometres between two points, each as latitude and longitude", 4, {
            |(lat, lon, to_lat, to_lon): (f64, f64, f64, f64)| {
                kilometres(Point { lat, lon }, Point { lat: to_lat, lon: to_lon })
            }
        });
    let nearest = Operator::per_record(
        "find nearest",
        "Adds the nearest site, and drops records that have none",
        nearest,
    )
    .property("among")
    .property("within")
    .reads(&["lat", "lon"])
    .writes(&["site", "km"]);
    Package::new("geo", "1").function(distance.pig_type("double")).operator(nearest)
}

/// Along a great circle, to a tenth.
fn kilometres(from: Point, to: Point) -> Result<f64, String> {
    if from.lat.abs() > 90.0 || to.lat.abs() > 90.0 {
        return Err("a latitude is beyond the pole".to_owned());
    }
    let haversine = |degrees: f64| (degrees.to_radians() / 2.0).sin().powi(2);
    let shrink = from.lat.to_radians().cos() * to.lat.to_radians().cos();
    let angle =
        2.0 * (haversine(to.lat - from.lat) + shrink * haversine(to.lon - from.lon)).min(1.0).sqrt().asin();
    Ok((angle * EARTH_RADIUS_KM * 10.0).round() / 10.0)
}

fn nearest(search: &Search, point: Point) -> Result<Vec<Nearest>, String> {
    let measured = |site: &Site| Ok(Nearest { site: site.name.clone(), km: kilometres(point, site.point)? });
    let all = search.among.iter().map(measured).collect::<Result<Vec<_>, String>>()?;
    let in_reach = all.into_iter().filter(|it| search.within.is_none_or(|most| it.km <= most));
    Ok(Vec::from_iter(in_reach.min_by(|a, b| a.km.total_cmp(&b.km))))
}
