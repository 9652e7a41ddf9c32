//! The columns of CSV and Parquet follow from the script and the types of its inputs, and not from the rows.

use super::*;

const DATA: &str = "using cleansing; using ie; using stream;
    $s = [{shop: 'north', qty: 10, price: 2.5, day: date('2024-05-01')},
          {shop: 'north', qty: 20, price: 1.5, day: date('2024-05-02')},
          {shop: 'south', qty: 5, price: null, day: date('2024-05-02')}];
    $t = [{town: 'north', size: 3, tags: ['a', 'b']}];";

/// The schema of a Parquet file, as Pig describes it.
fn schema(sandbox: &Sandbox, name: &str) -> String {
    let script = format!("a = LOAD '{name}' USING ParquetLoader(); DESCRIBE a;");
    let line = sandbox.succeed(&["run", "-e", &script]).stdout;
    line.trim_end().replace(": ", ":").replace("chararray", "text")[3..].strip_suffix('}').unwrap().to_owned()
}

/// The statements make `$r`. It has these columns with its rows, and also when a filter has taken them all.
#[track_caller]
fn assert_columns(statements: &str, expected: &str) {
    let sandbox = Sandbox::with(&[]);
    let writes = "$none = filter $x in $r where hash($x) == '';
        write $r to 'full.parquet'; write $none to 'none.parquet'; write $r to 'full.csv'; write $none to 'none.csv';";
    printed(&sandbox, &format!("{DATA} {statements} {writes}"), &[]);
    assert_eq!(
        [schema(&sandbox, "full.parquet"), schema(&sandbox, "none.parquet")],
        [expected; 2],
        "{statements}"
    );
    let (full, none) = (sandbox.read("full.csv"), sandbox.read("none.csv"));
    assert!(
        none.lines().count() == 1 && full.starts_with(&none) && full != none,
        "{statements}\n{full}\n{none}"
    );
}

const SALES: &str = "shop:text,qty:long,price:double,day:datetime";

#[test]
fn core_operators_carry_types() {
    for kept in
        ["sort $s on qty", "limit $s to 2 offset 1", "unique $s on shop", "unique $s", "intersect $s, $s"]
    {
        assert_columns(&format!("$r = {kept};"), SALES);
    }
    assert_columns("$r = enumerate $s;", &format!("{SALES},id:long"));
    assert_columns("$r = anti join $s, $t where $s.shop == $t.town;", SALES);
    assert_columns(
        "$r = join $s, $t preserve $s where $s.shop == $t.town and $t.size > 9 into {$t.size, $s.*};",
        &format!("size:long,{SALES}"),
    );
    assert_columns(
        "$u = [{qty: 0.5, note: 'x'}]; $r = union all $u, $s;",
        "qty:double,note:text,shop:text,price:double,day:datetime",
    );
    assert_columns(
        "$r = group $s by shop into {shop: $key, n: count($s), sum: sum($s[*].qty), mean: mean($s[*].qty),
           last: max($s[*].day), takings: sum($s[*].qty * $s[*].price), all: $s[*].qty};",
        "shop:text,n:long,sum:long,mean:double,last:datetime,takings:double,all:{(element:long)}",
    );
    assert_columns("$r = split $t on tags into {tag: $value, at: $index};", "tag:text,at:long");
    assert_columns("$d = [['north', 'N']]; $r = replace $s on shop with $d;", SALES);
    assert_columns(
        "$w = window $s range 86400 on day; $r = group $w into {start: windowStart(), n: count($w)};",
        "start:datetime,n:long",
    );
}

#[test]
fn expressions_carry_types() {
    assert_columns(
        "$r = transform $s into {z: upper(shop) + qty, half: qty / 2, year: day.year, big: qty > 9, p: coalesce(price, 0),
           exact: qty as decimal, most: count($t), parts: split(shop, 'o'), inner: {a: round(price)},
           total: fold([qty, 1], 0, fn(a, b) { a + b * 0.5 })};",
        "z:text,half:double,year:long,big:boolean,p:double,exact:bigdecimal,most:long,parts:{(element:text)},\
         inner:(a:long),total:double",
    );
    assert_columns(
        "$r = transform $s into {without($s, 'price', 'day').*, qty: qty as string};",
        "shop:text,qty:text",
    );
}

#[test]
fn operators_of_packages_keep_their_columns() {
    assert_columns("$r = remove duplicates $s where levenshtein(shop) > 0.9;", SALES);
    assert_columns(
        "$r = remove duplicates $s where levenshtein(shop) > 0.9 with resolutions {qty: mean, *: max};",
        &SALES.replace("qty:long", "qty:double"),
    );
    assert_columns(
        "$r, $bad = scrub $s with rules {qty: type(string), shop: [required, trim()]};",
        &SALES.replace("qty:long", "qty:text"),
    );
    for candidates in ["", "partition on 1"] {
        assert_columns(
            &format!(
                "$r = link records $s, $t where levenshtein($s.shop, $t.town) > 0.9 {candidates} into {{$s.*}};"
            ),
            SALES,
        );
    }
    assert_columns(
        "$d = [{id: 1, text: 'A b.'}]; $p = split into tokens $d; $r = transform $p into {id: id, word: text};",
        "id:long,word:text",
    );
}

#[test]
fn names_that_only_rows_tell_keep_their_order_whatever_the_order_of_the_rows() {
    let rows = ["'{\"z\":1,\"m\":2}'", "'{\"m\":3,\"a\":4}'", "'{\"a\":5}'"];
    for (turn, workers) in [(0, "1"), (1, "3"), (2, "2")] {
        let mut rows = rows;
        rows.rotate_left(turn);
        let script = format!(
            "$x = [{}]; $x = transform $x into {{id: 0, parseJson($x).*, last: 1}}; write csv $x to '-'; write $x to 'x.parquet';",
            rows.join(", ")
        );
        let sandbox = Sandbox::with(&[]);
        assert!(printed(&sandbox, &script, &["--workers", workers]).starts_with("id,z,m,a,last\n"));
        assert_eq!(schema(&sandbox, "x.parquet"), "id:long,z:long,m:long,a:long,last:long");
    }
}

#[test]
fn types_pin_columns_on_write() {
    let sandbox = Sandbox::with(&[]);
    let script = |value: &str| {
        format!(
            "$x = ['{{\"n\":{value}}}']; $x = transform $x into parseJson($x); write $x to 'x.parquet' types {{n: int, at: date}};"
        )
    };
    for value in ["null", "2.0", "\"7\""] {
        printed(&sandbox, &script(value), &[]);
        assert_eq!(schema(&sandbox, "x.parquet"), "n:long,at:datetime");
    }
    assert_fails(&run(&sandbox, &script("2.6"), &[]), 1, "2.6");
    assert_fails(&run(&sandbox, &script("\"many\""), &[]), 1, "many");
    assert_fails(&run(&sandbox, "$x = [1]; write $x to 'x.csv' types {n: int};", &[]), 1, "objects");
}

#[test]
fn decimals_keep_their_digits_or_fail() {
    let sandbox = Sandbox::with(&[]);
    let write = |digits: &str| {
        format!("$x = ['{digits}']; $x = transform $x into {{v: $x as decimal}}; write $x to 'x.parquet';")
    };
    for digits in ["250.10".to_owned(), "-7".to_owned(), format!("1.{}", "3".repeat(70)), "9".repeat(30)] {
        printed(&sandbox, &write(&digits), &[]);
        let read = printed(&sandbox, "$x = read from 'x.parquet'; write jsonl $x to '-';", &[]);
        assert_eq!(read, format!("{{\"v\":{digits}}}\n"));
    }
    assert_fails(&run(&sandbox, &write(&format!("0.{}", "3".repeat(80))), &[]), 1, "types {v: string}");
}

#[test]
fn a_rerun_follows_a_change_of_columns_alone() {
    let sandbox = Sandbox::with(&[("in.csv", "shop,qty\nnorth,1\n")]);
    let script = "$s = read from 'in.csv'; $s = filter $s where qty > 5; write $s to 'out.csv';";
    let flags = ["--state", "state", "--changes", "changes.jsonl"];
    printed(&sandbox, script, &flags);
    assert_eq!(sandbox.read("out.csv"), "shop,qty\n");
    sandbox.write("in.csv", "qty,area,shop\n1,x,north\n");
    printed(&sandbox, script, &flags);
    assert_eq!([sandbox.read("out.csv"), sandbox.read("changes.jsonl")], ["qty,area,shop\n", ""]);
}

#[test]
fn the_types_of_inputs_reach_an_empty_result() {
    let sandbox = Sandbox::with(&[
        ("in.csv", "shop,qty,price\nnorth,1,2.5\nsouth,2,3\n"),
        ("in.jsonl", "{\"qty\":2,\"price\":3}\n{\"shop\":\"north\",\"qty\":1,\"price\":2.5}\n"),
    ]);
    printed(&sandbox, "$s = read from 'in.csv'; write $s to 'in.parquet';", &[]);
    for input in ["in.csv", "in.jsonl", "in.parquet"] {
        for flags in [&[][..], &["--state", "state"], &["--no-optimize"]] {
            let script = format!(
                "$s = read from '{input}'; $s = filter $s where qty > 5; write $s to 'x.parquet'; write csv $s to '-';"
            );
            assert_eq!(printed(&sandbox, &script, flags), "shop,qty,price\n");
            assert_eq!(schema(&sandbox, "x.parquet"), "shop:text,qty:long,price:double");
        }
    }
}
