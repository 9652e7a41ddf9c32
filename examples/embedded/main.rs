//! A program that runs a job on its own records and with its own package, in several processes.
//!
//! `embedded` starts two processes here. With a secret in `FRESHET_SECRET`, `embedded serve HOST:PORT` makes this host a
//! part of a cluster, and `embedded submit HOST:PORT...` runs the job there.

#[path = "../geo-package/geo.rs"]
mod geo;

use freshet::{Engine, Error, Event, json, meteor};
use serde::Deserialize;

#[derive(Debug, PartialEq, Deserialize)]
struct Load {
    site: String,
    customers: u32,
}

fn main() -> Result<(), Error> {
    let engine = Engine::new().with(geo::package())?;
    engine.take_part_if_asked();

    let mut job = engine.job();
    job.input("customers", (0..3000).map(|number| json!({"lat": f64::from(number) / 100.0, "lon": 0})))?;
    job.script(meteor!(
        "using geo;
         $customers = read from 'memory:customers';
         $served = find nearest $customers among [{name: 'north', lat: 19.99, lon: 0}, {name: 'south', lat: 0, lon: 0}];
         $loads = group $s in $served by $s.site into { $s.site, customers: count($s) };
         $loads = sort $loads on site;"
    ));
    let (arguments, secret) =
        (Vec::from_iter(std::env::args().skip(1)), std::env::var("FRESHET_SECRET").unwrap_or_default());
    match &arguments[..] {
        [order, address] if order == "serve" => {
            return engine.serve(address, secret.as_bytes(), |event| {
                if let Event::Note(note) = event {
                    eprintln!("{note}");
                }
            });
        }
        [order, hosts @ ..] if order == "submit" => job.cluster(hosts, secret.as_bytes())?,
        _ => job.processes(2),
    };
    let loads: Vec<Load> = job.collect("loads")?;
    assert_eq!(
        loads,
        [("north", 2000), ("south", 1000)].map(|(site, customers)| Load { site: site.into(), customers })
    );
    println!("{loads:?}");
    Ok(())
}
