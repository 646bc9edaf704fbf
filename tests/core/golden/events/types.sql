-- arrays
SELECT block_num, timestamp, tx_hash, log_index, address,
  arrow_cast(event_['a0'], 'List(Utf8)') AS "amounts",
  arrow_cast(arrow_cast(event_['a1'], 'FixedSizeList(3 x FixedSizeBinary(20))'), 'List(FixedSizeBinary(20))') AS "owners",
  arrow_cast(TRY_CAST(event_['a2'] AS INT[][]), 'List(List(Int32))') AS "ticks",
  arrow_cast(TRY_CAST(arrow_cast(event_['a3'], 'List(FixedSizeList(2 x Utf8))') AS DECIMAL(76, 0)[][]), 'List(List(Decimal256(76, 0)))') AS "pairs",
  arrow_cast(arrow_cast(event_['a4'], 'FixedSizeList(2 x Utf8)'), 'List(Utf8)') AS "texts",
  arrow_cast(event_['a5'], 'List(FixedSizeBinary(32))') AS "roots",
  arrow_cast(event_['a6'], 'List(Boolean)') AS "flags",
  arrow_cast(event_['a7'], 'List(Binary)') AS "blobs",
  arrow_cast(arrow_cast(event_['a8'], 'FixedSizeList(2 x FixedSizeList(2 x Boolean))'), 'List(List(Boolean))') AS "grid",
  arrow_cast(arrow_cast(event_['a9'], 'FixedSizeList(1 x List(Binary))'), 'List(List(Binary))') AS "rows"
FROM (
  SELECT block_num, timestamp, tx_hash, log_index, address,
    evm_decode_log(topic1, topic2, topic3, data, 'Arrays(uint256[] a0, address[3] a1, int256[][] a2, uint256[2][] a3, string[2] a4, bytes32[] a5, bool[] a6, bytes[] a7, bool[2][2] a8, bytes[][1] a9)') AS event_
  FROM "chain".logs
  WHERE topic0 = evm_topic('Arrays(uint256[],address[3],int24[][],uint128[2][],string[2],bytes32[],bool[],bytes[],bool[2][2],bytes[][1])')
    AND topic1 IS NULL
)

-- deep
SELECT block_num, timestamp, tx_hash, log_index, address,
  named_struct('in', named_struct('in', named_struct('in', named_struct('in', named_struct('in', named_struct('in', named_struct('in', named_struct('tag', arrow_cast(decode(left(encode(arrow_cast(event_['a0']['c0']['c0']['c0']['c0']['c0']['c0']['c0']['c0'], 'Binary'), 'hex'), 4), 'hex'), 'FixedSizeBinary(2)'), 'n', TRY_CAST(event_['a0']['c0']['c0']['c0']['c0']['c0']['c0']['c0']['c1'] AS TINYINT))))))))) AS "deep"
FROM (
  SELECT block_num, timestamp, tx_hash, log_index, address,
    evm_decode_log(topic1, topic2, topic3, data, 'Deep(((((((((bytes32,int256)))))))) a0)') AS event_
  FROM "chain".logs
  WHERE topic0 = evm_topic('Deep(((((((((bytes2,int8)))))))))')
    AND topic1 IS NULL
)

-- hashes
SELECT block_num, timestamp, tx_hash, log_index, address,
  event_['a0'] AS "text_hash",
  event_['a1'] AS "list_hash",
  event_['a2'] AS "pair_hash",
  event_['a3'] AS "plain"
FROM (
  SELECT block_num, timestamp, tx_hash, log_index, address,
    evm_decode_log(topic1, topic2, topic3, data, 'Hashes(bytes32 indexed a0, bytes32 indexed a1, bytes32 indexed a2, string a3)') AS event_
  FROM "chain".logs
  WHERE topic0 = evm_topic('Hashes(string,bytes4[],(uint8,string),string)')
    AND topic3 IS NOT NULL
)

-- signed
SELECT block_num, timestamp, tx_hash, log_index, address,
  TRY_CAST(event_['a0'] AS TINYINT) AS "i8",
  TRY_CAST(event_['a1'] AS SMALLINT) AS "i16",
  TRY_CAST(event_['a2'] AS INT) AS "i24",
  TRY_CAST(event_['a3'] AS INT) AS "i32",
  TRY_CAST(event_['a4'] AS BIGINT) AS "i40",
  TRY_CAST(event_['a5'] AS BIGINT) AS "i64",
  TRY_CAST(event_['a6'] AS DECIMAL(38, 0)) AS "i72",
  TRY_CAST(event_['a7'] AS DECIMAL(38, 0)) AS "i120",
  TRY_CAST(event_['a8'] AS DECIMAL(76, 0)) AS "i128",
  TRY_CAST(event_['a9'] AS DECIMAL(76, 0)) AS "i248",
  event_['a10'] AS "i256"
FROM (
  SELECT block_num, timestamp, tx_hash, log_index, address,
    evm_decode_log(topic1, topic2, topic3, data, 'Signed(int256 a0, int256 a1, int256 a2, int256 a3, int256 a4, int256 a5, int256 a6, int256 a7, int256 a8, int256 a9, int256 a10)') AS event_
  FROM "chain".logs
  WHERE topic0 = evm_topic('Signed(int8,int16,int24,int32,int40,int64,int72,int120,int128,int248,int256)')
    AND topic1 IS NULL
)

-- texts
SELECT block_num, timestamp, tx_hash, log_index, address,
  event_['a0'] AS "text",
  event_['a1'] AS "blob",
  arrow_cast(decode(left(encode(arrow_cast(event_['a2'], 'Binary'), 'hex'), 8), 'hex'), 'FixedSizeBinary(4)') AS "selector",
  event_['a3'] AS "flag"
FROM (
  SELECT block_num, timestamp, tx_hash, log_index, address,
    evm_decode_log(topic1, topic2, topic3, data, 'Texts(string a0, bytes a1, bytes32 a2, bool a3)') AS event_
  FROM "chain".logs
  WHERE topic0 = evm_topic('Texts(string,bytes,bytes4,bool)')
    AND topic1 IS NULL
)

-- topics
SELECT block_num, timestamp, tx_hash, log_index, address,
  TRY_CAST(event_['a0'] AS INT) AS "tick",
  event_['a1'] AS "flag",
  TRY_CAST(event_['a2'] AS DECIMAL(76, 0)) AS "amount"
FROM (
  SELECT block_num, timestamp, tx_hash, log_index, address,
    evm_decode_log(topic1, topic2, topic3, data, 'Topics(int256 indexed a0, bool indexed a1, uint256 indexed a2)') AS event_
  FROM "chain".logs
  WHERE topic0 = evm_topic('Topics(int24,bool,uint128)')
    AND topic3 IS NOT NULL
)

-- tuple_arrays
SELECT block_num, timestamp, tx_hash, log_index, address,
  arrow_cast(TRY_CAST(arrow_cast(event_['a0'], 'List(Struct("c0": Utf8, "c1": FixedSizeBinary(20), "c2": Utf8, "c3": FixedSizeList(2 x FixedSizeBinary(32)), "c4": Struct("c0": Utf8, "c1": FixedSizeList(1 x Boolean))))') AS STRUCT<c0 TINYINT UNSIGNED, c1 BYTEA, c2 TEXT, c3 BYTEA[], c4 STRUCT<c0 DECIMAL(76, 0), c1 BOOLEAN[]> >[]), 'List(Struct("c0": UInt8, "c1": FixedSizeBinary(20), "c2": Utf8, "c3": List(FixedSizeBinary(32)), "c4": Struct("c0": Decimal256(76, 0), "c1": List(Boolean))))') AS "items",
  arrow_cast(arrow_cast(event_['a1'], 'FixedSizeList(2 x Struct("c0": FixedSizeBinary(20), "c1": Utf8))'), 'List(Struct("c0": FixedSizeBinary(20), "c1": Utf8))') AS "pairs",
  arrow_cast(TRY_CAST(arrow_cast(event_['a2'], 'FixedSizeList(1 x Struct("c0": Utf8))') AS STRUCT<c0 TINYINT UNSIGNED>[]), 'List(Struct("c0": UInt8))') AS "single"
FROM (
  SELECT block_num, timestamp, tx_hash, log_index, address,
    evm_decode_log(topic1, topic2, topic3, data, 'TupleArrays((uint256,address,string,bytes32[2],(int256,bool[1]))[] a0, (address,uint256)[2] a1, (uint256)[1] a2)') AS event_
  FROM "chain".logs
  WHERE topic0 = evm_topic('TupleArrays((uint8,address,string,bytes32[2],(int128,bool[1]))[],(address,uint256)[2],(uint8)[1])')
    AND topic1 IS NULL
)

-- tuples
SELECT block_num, timestamp, tx_hash, log_index, address,
  named_struct('maker', event_['a0']['c0'], 'fee_amount', TRY_CAST(event_['a0']['c1'] AS DECIMAL(38, 0)), 'arg2', arrow_cast(decode(left(encode(arrow_cast(event_['a0']['c2'], 'Binary'), 'hex'), 8), 'hex'), 'FixedSizeBinary(4)'), 'parts', arrow_cast(TRY_CAST(event_['a0']['c3'] AS SMALLINT UNSIGNED[]), 'List(UInt16)'), 'asset', named_struct('name', event_['a0']['c4']['c0'], 'address', event_['a0']['c4']['c1'])) AS "order",
  TRY_CAST(event_['a1'] AS INT UNSIGNED) AS "after"
FROM (
  SELECT block_num, timestamp, tx_hash, log_index, address,
    evm_decode_log(topic1, topic2, topic3, data, 'Tuples((address,uint256,bytes32,uint256[],(string,uint256)) a0, uint256 a1)') AS event_
  FROM "chain".logs
  WHERE topic0 = evm_topic('Tuples((address,uint96,bytes4,uint16[],(string,uint256)),uint32)')
    AND topic1 IS NULL
)

-- unsigned
SELECT block_num, timestamp, tx_hash, log_index, address,
  TRY_CAST(event_['a0'] AS TINYINT UNSIGNED) AS "u8",
  TRY_CAST(event_['a1'] AS SMALLINT UNSIGNED) AS "u16",
  TRY_CAST(event_['a2'] AS INT UNSIGNED) AS "u24",
  TRY_CAST(event_['a3'] AS INT UNSIGNED) AS "u32",
  TRY_CAST(event_['a4'] AS BIGINT UNSIGNED) AS "u40",
  TRY_CAST(event_['a5'] AS BIGINT UNSIGNED) AS "u64",
  TRY_CAST(event_['a6'] AS DECIMAL(38, 0)) AS "u72",
  TRY_CAST(event_['a7'] AS DECIMAL(38, 0)) AS "u120",
  TRY_CAST(event_['a8'] AS DECIMAL(76, 0)) AS "u128",
  TRY_CAST(event_['a9'] AS DECIMAL(76, 0)) AS "u248",
  event_['a10'] AS "u256"
FROM (
  SELECT block_num, timestamp, tx_hash, log_index, address,
    evm_decode_log(topic1, topic2, topic3, data, 'Unsigned(uint256 a0, uint256 a1, uint256 a2, uint256 a3, uint256 a4, uint256 a5, uint256 a6, uint256 a7, uint256 a8, uint256 a9, uint256 a10)') AS event_
  FROM "chain".logs
  WHERE topic0 = evm_topic('Unsigned(uint8,uint16,uint24,uint32,uint40,uint64,uint72,uint120,uint128,uint248,uint256)')
    AND topic1 IS NULL
)

-- words
SELECT block_num, timestamp, tx_hash, log_index, address,
  arrow_cast(decode(left(encode(arrow_cast(event_['a0'], 'Binary'), 'hex'), 8), 'hex'), 'FixedSizeBinary(4)') AS "selector",
  arrow_cast(decode(left(encode(arrow_cast(event_['a1'], 'Binary'), 'hex'), 2), 'hex'), 'FixedSizeBinary(1)') AS "one",
  arrow_cast(decode(left(encode(arrow_cast(event_['a2'], 'Binary'), 'hex'), 40), 'hex'), 'FixedSizeBinary(20)') AS "twenty",
  arrow_cast(decode(left(encode(arrow_cast(event_['a3'], 'Binary'), 'hex'), 62), 'hex'), 'FixedSizeBinary(31)') AS "most",
  event_['a4'] AS "all",
  arrow_cast(decode(left(encode(arrow_cast(event_['a5'], 'Binary'), 'hex'), 48), 'hex'), 'FixedSizeBinary(24)') AS "callback"
FROM (
  SELECT block_num, timestamp, tx_hash, log_index, address,
    evm_decode_log(topic1, topic2, topic3, data, 'Words(bytes32 indexed a0, bytes32 a1, bytes32 a2, bytes32 a3, bytes32 a4, bytes32 a5)') AS event_
  FROM "chain".logs
  WHERE topic0 = evm_topic('Words(bytes4,bytes1,bytes20,bytes31,bytes32,function)')
    AND topic1 IS NOT NULL
    AND topic2 IS NULL
)
