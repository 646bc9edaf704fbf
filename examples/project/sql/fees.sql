SELECT block_num, tx_hash, gas_used, gas_price
FROM eth.transactions
