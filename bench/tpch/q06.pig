-- What a year's small discounts cost.
IMPORT 'tables.pig';
lineitem = read_lineitem();
chosen = FILTER lineitem BY l_shipdate >= '1994-01-01' AND l_shipdate < '1995-01-01'
    AND l_discount >= 0.05 AND l_discount <= 0.07 AND l_quantity < 24;
forgone = FOREACH chosen GENERATE l_extendedprice * l_discount AS amount;
together = GROUP forgone ALL;
result = FOREACH together GENERATE SUM(forgone.amount);
STORE result INTO '$out';
