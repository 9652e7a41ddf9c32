-- A year's late deliveries by mail and ship, urgent and not.
IMPORT 'tables.pig';
orders = read_orders();
lineitem = read_lineitem();
late = FILTER lineitem BY l_shipmode IN ('MAIL', 'SHIP') AND l_commitdate < l_receiptdate AND l_shipdate < l_commitdate
    AND l_receiptdate >= '1994-01-01' AND l_receiptdate < '1995-01-01';
items = JOIN late BY l_orderkey, orders BY o_orderkey;
marked = FOREACH items GENERATE l_shipmode, (o_orderpriority IN ('1-URGENT', '2-HIGH') ? 1 : 0) AS urgent;
by_mode = GROUP marked BY l_shipmode;
counts = FOREACH by_mode GENERATE group, SUM(marked.urgent), COUNT_STAR(marked) - SUM(marked.urgent);
result = ORDER counts BY group;
STORE result INTO '$out';
