SELECT c_custkey, c_name, c_acctbal, n_name, c_address, c_phone, c_comment,
    sum(l_extendedprice * (1 - l_discount)) AS revenue
FROM nation JOIN customer ON c_nationkey = n_nationkey JOIN orders ON o_custkey = c_custkey
    JOIN lineitem ON l_orderkey = o_orderkey
WHERE o_orderdate >= DATE '1993-10-01' AND o_orderdate < DATE '1994-01-01' AND l_returnflag = 'R'
GROUP BY ALL ORDER BY revenue DESC LIMIT 20
