-- Totals of the items shipped, by return flag and status.
IMPORT 'tables.pig';
lineitem = read_lineitem();
shipped = FILTER lineitem BY l_shipdate <= '1998-09-02';
priced = FOREACH shipped GENERATE l_returnflag, l_linestatus, l_quantity, l_extendedprice, l_discount,
    l_extendedprice * (1 - l_discount) AS net, l_extendedprice * (1 - l_discount) * (1 + l_tax) AS charge;
by_status = GROUP priced BY (l_returnflag, l_linestatus);
totals = FOREACH by_status GENERATE FLATTEN(group), SUM(priced.l_quantity), SUM(priced.l_extendedprice),
    SUM(priced.net), SUM(priced.charge), AVG(priced.l_quantity), AVG(priced.l_extendedprice), AVG(priced.l_discount),
    COUNT_STAR(priced);
result = ORDER totals BY $0, $1;
STORE result INTO '$out';
