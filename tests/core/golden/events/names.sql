-- erc20_spelling
SELECT block_num, timestamp, tx_hash, log_index, address,
  TRY_CAST(event_['a0'] AS TINYINT UNSIGNED) AS "amount",
  TRY_CAST(event_['a1'] AS TINYINT UNSIGNED) AS "amount_3",
  TRY_CAST(event_['a2'] AS TINYINT UNSIGNED) AS "amount_2",
  TRY_CAST(event_['a3'] AS TINYINT UNSIGNED) AS "new_uri",
  TRY_CAST(event_['a4'] AS TINYINT UNSIGNED) AS "token_ids",
  TRY_CAST(event_['a5'] AS TINYINT UNSIGNED) AS "arg_1st"
FROM (
  SELECT block_num, timestamp, tx_hash, log_index, address,
    evm_decode_log(topic1, topic2, topic3, data, 'ERC20Spelling$(uint256 a0, uint256 a1, uint256 a2, uint256 a3, uint256 a4, uint256 a5)') AS event_
  FROM "chain".logs
  WHERE topic0 = evm_topic('ERC20Spelling$(uint8,uint8,uint8,uint8,uint8,uint8)')
    AND topic1 IS NULL
)

-- event
SELECT block_num, timestamp, tx_hash, log_index, address,
  event_['a0'] AS "arg0"
FROM (
  SELECT block_num, timestamp, tx_hash, log_index, address,
    evm_decode_log(topic1, topic2, topic3, data, 'event(bool a0)') AS event_
  FROM "chain".logs
  WHERE topic0 = evm_topic('event(bool)')
    AND topic1 IS NULL
)

-- order
SELECT block_num, timestamp, tx_hash, log_index, address,
  TRY_CAST(event_['a0'] AS TINYINT UNSIGNED) AS "select",
  TRY_CAST(event_['a1'] AS TINYINT UNSIGNED) AS "from",
  TRY_CAST(event_['a2'] AS TINYINT UNSIGNED) AS "group",
  TRY_CAST(event_['a3'] AS TINYINT UNSIGNED) AS "null",
  event_['a4'] AS "data",
  event_['a5'] AS "topic1",
  TRY_CAST(event_['a6'] AS TINYINT UNSIGNED) AS "event"
FROM (
  SELECT block_num, timestamp, tx_hash, log_index, address,
    evm_decode_log(topic1, topic2, topic3, data, 'Order(uint256 a0, uint256 a1, uint256 a2, uint256 a3, bytes a4, bool a5, uint256 a6)') AS event_
  FROM "chain".logs
  WHERE topic0 = evm_topic('Order(uint8,uint8,uint8,uint8,bytes,bool,uint8)')
    AND topic1 IS NULL
)

-- ours
SELECT block_num, timestamp, tx_hash, log_index, address,
  event_['a0'] AS "arg_address",
  TRY_CAST(event_['a1'] AS BIGINT UNSIGNED) AS "arg_timestamp",
  TRY_CAST(event_['a2'] AS BIGINT UNSIGNED) AS "arg_block_num",
  event_['a3'] AS "arg_tx_hash",
  TRY_CAST(event_['a4'] AS INT UNSIGNED) AS "arg_log_index",
  event_['a5'] AS "arg_tx_hash_2"
FROM (
  SELECT block_num, timestamp, tx_hash, log_index, address,
    evm_decode_log(topic1, topic2, topic3, data, 'Ours(address indexed a0, uint256 a1, uint256 a2, bytes32 a3, uint256 a4, bytes32 indexed a5)') AS event_
  FROM "chain".logs
  WHERE topic0 = evm_topic('Ours(address,uint64,uint64,bytes32,uint32,string)')
    AND topic2 IS NOT NULL
    AND topic3 IS NULL
)

-- paused
SELECT block_num, timestamp, tx_hash, log_index, address
FROM "chain".logs
WHERE topic0 = evm_topic('Paused()')
  AND topic1 IS NULL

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
)

-- transfer_2
SELECT block_num, timestamp, tx_hash, log_index, address,
  event_['a0'] AS "ok"
FROM (
  SELECT block_num, timestamp, tx_hash, log_index, address,
    evm_decode_log(topic1, topic2, topic3, data, 'Transfer_2(bool a0)') AS event_
  FROM "chain".logs
  WHERE topic0 = evm_topic('Transfer_2(bool)')
    AND topic1 IS NULL
)

-- transfer_3
SELECT block_num, timestamp, tx_hash, log_index, address,
  event_['a0'] AS "from",
  event_['a1'] AS "to",
  event_['a2'] AS "token_id"
FROM (
  SELECT block_num, timestamp, tx_hash, log_index, address,
    evm_decode_log(topic1, topic2, topic3, data, 'Transfer(address indexed a0, address indexed a1, uint256 indexed a2)') AS event_
  FROM "chain".logs
  WHERE topic0 = evm_topic('Transfer(address,address,uint256)')
    AND topic3 IS NOT NULL
)

-- transfer_4
SELECT block_num, timestamp, tx_hash, log_index, address,
  event_['a0'] AS "from",
  event_['a1'] AS "to",
  event_['a2'] AS "value",
  event_['a3'] AS "data"
FROM (
  SELECT block_num, timestamp, tx_hash, log_index, address,
    evm_decode_log(topic1, topic2, topic3, data, 'Transfer(address indexed a0, address indexed a1, uint256 a2, bytes a3)') AS event_
  FROM "chain".logs
  WHERE topic0 = evm_topic('Transfer(address,address,uint256,bytes)')
    AND topic2 IS NOT NULL
    AND topic3 IS NULL
)

-- unnamed
SELECT block_num, timestamp, tx_hash, log_index, address,
  event_['a0'] AS "arg0",
  TRY_CAST(event_['a1'] AS TINYINT UNSIGNED) AS "arg1",
  event_['a2'] AS "arg2"
FROM (
  SELECT block_num, timestamp, tx_hash, log_index, address,
    evm_decode_log(topic1, topic2, topic3, data, 'Unnamed(address indexed a0, uint256 a1, string a2)') AS event_
  FROM "chain".logs
  WHERE topic0 = evm_topic('Unnamed(address,uint8,string)')
    AND topic1 IS NOT NULL
    AND topic2 IS NULL
)
