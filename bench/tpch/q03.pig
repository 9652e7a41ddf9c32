-- The ten most valuable orders that are not yet shipped.
IMPORT 'tables.pig';
customer = read_customer();
orders = read_orders();
lineitem = read_lineitem();
builders = FILTER customer BY c_mktsegment == 'BUILDING';
early = FILTER orders BY o_orderdate < '1995-03-15';
waiting = FILTER lineitem BY l_shipdate > '1995-03-15';
theirs = JOIN early BY o_custkey, builders BY c_custkey;
items = JOIN waiting BY l_orderkey, theirs BY o_orderkey;
priced = FOREACH items GENERATE l_orderkey, o_orderdate, o_shippriority, l_extendedprice * (1 - l_discount) AS net;
by_order = GROUP priced BY (l_orderkey, o_orderdate, o_shippriority);
totals = FOREACH by_order GENERATE group.l_orderkey, SUM(priced.net) AS revenue, group.o_orderdate, group.o_shippriority;
ranked = ORDER totals BY revenue DESC, o_orderdate;
result = LIMIT ranked 10;
STORE result INTO '$out';
