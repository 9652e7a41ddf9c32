-- One quarter's orders with a late item, by priority.
IMPORT 'tables.pig';
orders = read_orders();
lineitem = read_lineitem();
quarter = FILTER orders BY o_orderdate >= '1993-07-01' AND o_orderdate < '1993-10-01';
late = FILTER lineitem BY l_commitdate < l_receiptdate;
items = JOIN late BY l_orderkey, quarter BY o_orderkey;
keys = FOREACH items GENERATE o_orderkey, o_orderpriority;
delayed = DISTINCT keys;
by_priority = GROUP delayed BY o_orderpriority;
counts = FOREACH by_priority GENERATE group, COUNT_STAR(delayed);
result = ORDER counts BY group;
STORE result INTO '$out';
