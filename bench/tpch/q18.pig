-- Orders of more than 300 units, and their customers.
IMPORT 'tables.pig';
customer = read_customer();
orders = read_orders();
lineitem = read_lineitem();
by_order = GROUP lineitem BY l_orderkey;
sizes = FOREACH by_order GENERATE group AS l_orderkey, SUM(lineitem.l_quantity) AS units;
large = FILTER sizes BY units > 300;
theirs = JOIN orders BY o_orderkey, large BY l_orderkey;
named = JOIN theirs BY o_custkey, customer BY c_custkey;
listed = FOREACH named GENERATE c_name, c_custkey, o_orderkey, o_orderdate, o_totalprice, units;
ranked = ORDER listed BY o_totalprice DESC, o_orderdate;
result = LIMIT ranked 100;
STORE result INTO '$out';
