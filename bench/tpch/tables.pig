-- The eight tables. Dates are chararrays, which in this spelling order as the dates do.
DEFINE read_lineitem() RETURNS rows {
    $rows = LOAD 'lineitem.tbl' USING PigStorage('|') AS (
        l_orderkey:long, l_partkey:long, l_suppkey:long, l_linenumber:int, l_quantity:double,
        l_extendedprice:double, l_discount:double, l_tax:double, l_returnflag:chararray,
        l_linestatus:chararray, l_shipdate:chararray, l_commitdate:chararray, l_receiptdate:chararray,
        l_shipinstruct:chararray, l_shipmode:chararray, l_comment:chararray);
};
DEFINE read_orders() RETURNS rows {
    $rows = LOAD 'orders.tbl' USING PigStorage('|') AS (
        o_orderkey:long, o_custkey:long, o_orderstatus:chararray, o_totalprice:double, o_orderdate:chararray,
        o_orderpriority:chararray, o_clerk:chararray, o_shippriority:int, o_comment:chararray);
};
DEFINE read_customer() RETURNS rows {
    $rows = LOAD 'customer.tbl' USING PigStorage('|') AS (
        c_custkey:long, c_name:chararray, c_address:chararray, c_nationkey:int, c_phone:chararray,
        c_acctbal:double, c_mktsegment:chararray, c_comment:chararray);
};
DEFINE read_supplier() RETURNS rows {
    $rows = LOAD 'supplier.tbl' USING PigStorage('|') AS (
        s_suppkey:long, s_name:chararray, s_address:chararray, s_nationkey:int, s_phone:chararray,
        s_acctbal:double, s_comment:chararray);
};
DEFINE read_part() RETURNS rows {
    $rows = LOAD 'part.tbl' USING PigStorage('|') AS (
        p_partkey:long, p_name:chararray, p_mfgr:chararray, p_brand:chararray, p_type:chararray, p_size:int,
        p_container:chararray, p_retailprice:double, p_comment:chararray);
};
DEFINE read_partsupp() RETURNS rows {
    $rows = LOAD 'partsupp.tbl' USING PigStorage('|') AS (
        ps_partkey:long, ps_suppkey:long, ps_availqty:int, ps_supplycost:double, ps_comment:chararray);
};
DEFINE read_nation() RETURNS rows {
    $rows = LOAD 'nation.tbl' USING PigStorage('|') AS (
        n_nationkey:int, n_name:chararray, n_regionkey:int, n_comment:chararray);
};
DEFINE read_region() RETURNS rows {
    $rows = LOAD 'region.tbl' USING PigStorage('|') AS (
        r_regionkey:int, r_name:chararray, r_comment:chararray);
};
