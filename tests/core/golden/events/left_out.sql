-- cut
SELECT block_num, timestamp, tx_hash, log_index, address,
  event_['a1'] AS "init"
FROM (
  SELECT block_num, timestamp, tx_hash, log_index, address,
    evm_decode_log(topic1, topic2, topic3, data, 'Cut((address,bytes32[])[] a0, address a1)') AS event_
  FROM "chain".logs
  WHERE topic0 = evm_topic('Cut((address,bytes4[])[],address)')
    AND topic1 IS NULL
    AND address IN (arrow_cast(x'00000000000000000000000000000000000000ff', 'FixedSizeBinary(20)'), arrow_cast(x'a0b86991c6218b36c1d19d4a2e9eb0ce3606eb48', 'FixedSizeBinary(20)'))
)

-- kept
SELECT block_num, timestamp, tx_hash, log_index, address,
  TRY_CAST(event_['a0'] AS TINYINT UNSIGNED) AS "n"
FROM (
  SELECT block_num, timestamp, tx_hash, log_index, address,
    evm_decode_log(topic1, topic2, topic3, data, 'Kept(uint256 a0)') AS event_
  FROM "chain".logs
  WHERE topic0 = evm_topic('Kept(uint8)')
    AND topic1 IS NULL
    AND address IN (arrow_cast(x'00000000000000000000000000000000000000ff', 'FixedSizeBinary(20)'), arrow_cast(x'a0b86991c6218b36c1d19d4a2e9eb0ce3606eb48', 'FixedSizeBinary(20)'))
)

-- selectors
SELECT block_num, timestamp, tx_hash, log_index, address
FROM "chain".logs
WHERE topic0 = evm_topic('Selectors(bytes4[])')
  AND topic1 IS NULL
  AND address IN (arrow_cast(x'00000000000000000000000000000000000000ff', 'FixedSizeBinary(20)'), arrow_cast(x'a0b86991c6218b36c1d19d4a2e9eb0ce3606eb48', 'FixedSizeBinary(20)'))
