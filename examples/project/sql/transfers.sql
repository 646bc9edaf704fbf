SELECT block_num, tx_hash, address, topic1, topic2, data
FROM eth.logs
WHERE topic0 = evm_topic('Transfer(address indexed from, address indexed to, uint256 value)')
