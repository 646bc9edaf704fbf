
SELECT gas_price
FROM eth.transactions
