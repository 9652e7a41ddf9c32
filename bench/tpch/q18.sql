SELECT c_name, c_custkey, o_orderkey, o_orderdate, o_totalprice, units
FROM (SELECT l_orderkey, sum(l_quantity) AS units FROM lineitem GROUP BY ALL HAVING units > 300)
    JOIN orders ON o_orderkey = l_orderkey JOIN customer ON c_custkey = o_custkey
ORDER BY o_totalprice DESC, o_orderdate LIMIT 100
