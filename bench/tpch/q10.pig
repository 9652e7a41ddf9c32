-- The twenty customers who returned the most in one quarter.
IMPORT 'tables.pig';
nation = read_nation();
customer = read_customer();
orders = read_orders();
lineitem = read_lineitem();
quarter = FILTER orders BY o_orderdate >= '1993-10-01' AND o_orderdate < '1994-01-01';
returned = FILTER lineitem BY l_returnflag == 'R';
customers = JOIN customer BY c_nationkey, nation BY n_nationkey;
theirs = JOIN quarter BY o_custkey, customers BY c_custkey;
items = JOIN returned BY l_orderkey, theirs BY o_orderkey;
priced = FOREACH items GENERATE c_custkey, c_name, c_acctbal, n_name, c_address, c_phone, c_comment,
    l_extendedprice * (1 - l_discount) AS net;
by_customer = GROUP priced BY (c_custkey, c_name, c_acctbal, n_name, c_address, c_phone, c_comment);
totals = FOREACH by_customer GENERATE FLATTEN(group), SUM(priced.net) AS revenue;
ranked = ORDER totals BY revenue DESC;
result = LIMIT ranked 20;
STORE result INTO '$out';
