-- Profit on green parts, by nation and year.
IMPORT 'tables.pig';
part = read_part();
partsupp = read_partsupp();
supplier = read_supplier();
nation = read_nation();
orders = read_orders();
lineitem = read_lineitem();
green = FILTER part BY p_name MATCHES '.*green.*';
offers = JOIN partsupp BY ps_partkey, green BY p_partkey;
suppliers = JOIN supplier BY s_nationkey, nation BY n_nationkey;
sourced = JOIN offers BY ps_suppkey, suppliers BY s_suppkey;
items = JOIN lineitem BY (l_partkey, l_suppkey), sourced BY (ps_partkey, ps_suppkey);
dated = JOIN items BY l_orderkey, orders BY o_orderkey;
profits = FOREACH dated GENERATE n_name, SUBSTRING(o_orderdate, 0, 4) AS year,
    l_extendedprice * (1 - l_discount) - ps_supplycost * l_quantity AS amount;
by_nation_and_year = GROUP profits BY (n_name, year);
totals = FOREACH by_nation_and_year GENERATE FLATTEN(group), SUM(profits.amount);
result = ORDER totals BY $0, $1 DESC;
STORE result INTO '$out';
