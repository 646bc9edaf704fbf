-- approval
SELECT block_num, timestamp, tx_hash, log_index, address,
  event_['a0'] AS "owner",
  event_['a1'] AS "spender",
  event_['a2'] AS "value"
FROM (
  SELECT block_num, timestamp, tx_hash, log_index, address,
    evm_decode_log(topic1, topic2, topic3, data, 'Approval(address indexed a0, address indexed a1, uint256 a2)') AS event_
  FROM "chain".logs
  WHERE topic0 = evm_topic('Approval(address,address,uint256)')
    AND topic2 IS NOT NULL
    AND topic3 IS NULL
    AND address IN (arrow_cast(x'a0b86991c6218b36c1d19d4a2e9eb0ce3606eb48', 'FixedSizeBinary(20)'))
)

-- transfer
SELECT block_num, timestamp, tx_hash, log_index, address,
  event_['a0'] AS "from",
  event_['a1'] AS "to",
  event_['a2'] AS "value"
FROM (
  SELECT block_num, timestamp, tx_hash, log_index, address,
    evm_decode_log(topic1, topic2, topic3, data, 'Transfer(address indexed a0, address indexed a1, uint256 a2)') AS event_
  FROM "chain".logs
  WHERE topic0 = evm_topic('Transfer(address,address,uint256)')
    AND topic2 IS NOT NULL
    AND topic3 IS NULL
    AND address IN (arrow_cast(x'a0b86991c6218b36c1d19d4a2e9eb0ce3606eb48', 'FixedSizeBinary(20)'))
)
