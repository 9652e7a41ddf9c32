towns = LOAD 'towns.csv' USING CSVExcelStorage(',', 'NO_MULTILINE', 'UNIX', 'SKIP_INPUT_HEADER')
    AS (town:chararray, country:chararray, lat:double, lon:double);
german = METEOR {
    depots = [{name: 'Berlin', lat: 52.52, lon: 13.40}, {name: 'Hamburg', lat: 53.55, lon: 9.99}];
    $served = find nearest $towns among depots within 200;
    filter $served where country == 'DE'
} AS (town:chararray, lat:double, lon:double, site:chararray, km:double);
result = FOREACH german GENERATE town, site, km, geo.distance(lat, lon, 0, lon) AS toEquator;
DISPLAY result;
