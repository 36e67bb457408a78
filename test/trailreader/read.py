"""Reads a trail as docs/trail-format.md describes it, sharing no code with Trailgate.

Usage: read.py dirdat/aa. It prints one line for each committed record.
"""
import glob
import struct
import sys


def crc(data):
    value = 0xFFFFFFFF
    for byte in data:
        value ^= byte
        for _ in range(8):
            value = value >> 1 ^ 0x82F63B78 * (value & 1)
    return value ^ 0xFFFFFFFF


class Fields:
    def __init__(self, data):
        self.data, self.at = data, 0

    def more(self):
        return self.at < len(self.data)

    def take(self, size):
        self.at += size
        assert self.at <= len(self.data)
        return self.data[self.at - size : self.at]

    def u8(self):
        return self.take(1)[0]

    def little(self, size):
        return int.from_bytes(self.take(size), "little")

    def uvarint(self):
        value = shift = 0
        while (byte := self.u8()) & 128:
            value, shift = value | (byte & 127) << shift, shift + 7
        return value | byte << shift

    def varint(self):
        value = self.uvarint()
        return -(value + 1) // 2 if value & 1 else value // 2

    def bytes(self):
        return self.take(self.uvarint())

    def string(self):
        return self.bytes().decode()

    def list(self, read):
        return [read() for _ in range(self.uvarint())]

    def name(self):
        return ".".join(filter(None, [self.string() for _ in range(3)]))

    def state(self):
        return self.name(), self.u8(), self.u8(), self.string(), self.bytes(), self.bytes(), self.bytes()


def decompress(data):
    f, out, offset = Fields(data), bytearray(), 0
    size = f.uvarint()
    while f.more():
        tag = f.u8()
        kind, length = tag & 3, tag >> 2
        if kind == 0:
            out += f.take(1 + (length if length < 60 else f.little(length - 59)))
            continue
        if kind > 1:
            length, offset = length + 1, f.little(2 if kind == 2 else 4)
        elif near := (tag >> 5) << 8 | f.u8():
            length, offset = 4 + (length & 7), near
        elif length < 5:
            length += 4
        else:
            length = (8, 260, 65540)[length - 5] + f.little(length - 4)
        for _ in range(length):
            out.append(out[-offset])
    assert len(out) == size
    return bytes(out)


FIXED = {2: ">B", 4: ">Q", 12: ">qi", 13: ">qi", 14: ">qii", 15: ">qiqi"}


def values(data):
    f, spelt = Fields(data), []
    while f.more():
        kind = f.u8()
        spelt.append(f"{kind}:{value(kind, Fields(f.bytes())) if kind > 1 else ''}")
    return "(" + " ".join(spelt) + ")"


def value(kind, f):
    if kind in FIXED:
        return ",".join(map(str, struct.unpack(FIXED[kind], f.data)))
    if kind in (6, 7):
        return "%.6e" % struct.unpack(">f" if kind == 6 else ">d", f.data)
    if kind in (3, 10, 11):
        return int.from_bytes(f.data, "big", signed=True)
    if kind == 5:
        scale = f.varint()
        return f"{int.from_bytes(f.data[f.at:], 'big', signed=True)}e{-scale}"
    if kind == 18:
        bounds = "".join("[%d+%d]" % struct.unpack(">ii", f.take(8)) for _ in range(f.u8()))
        return bounds + values(f.data[f.at :])
    return f.data.hex()


def definition(payload):
    f = Fields(payload)
    name, _identity, _full = f.name(), f.string(), f.u8()
    columns = f.list(lambda: (f.string(), f.uvarint(), f.u8(), f.u8(), f.u8(), f.varint(), f.varint(), f.string()))
    key = f.list(f.uvarint)
    assert not f.more()
    return f"{name}[{len(columns)} columns, key {columns[key[0]][0]}]"


def records(summary, payload, definitions):
    f, tables, counted = Fields(summary), {}, 0
    stamp, offset, _time = f.uvarint(), f.uvarint(), f.varint()
    for _ in range(f.uvarint()):
        number = f.uvarint()
        tables[number] = definitions[f.uvarint()]
        while f.u8():
            counted += f.uvarint()
    f.bytes(), f.list(f.state)
    assert not f.more()

    f, lines = Fields(payload), []
    while f.more():
        lead = f.u8()
        if lead == 0:
            index = f.uvarint()
            transaction = f"{f.u8()} {f.varint()}.{f.uvarint():09} {f.string()} {f.string()} {f.string()}"
            continue
        flags, table, step = f.u8(), tables[f.uvarint()], f.uvarint()
        offset += step if lines else 0
        images = " ".join(values(f.bytes()) for _ in range(3))
        statement = "|".join(f.string() if lead & 127 == 7 else "" for _ in range(3))
        lines.append(f"{stamp:010}{offset:010} {transaction} {index} {lead} {flags} {table} {images} {statement}")
        index += 1
    assert len(lines) == counted
    return lines


def header(data):
    magic, version, flags, size, _trail, _generation, _seqno, _stamp, salt, previous = struct.unpack_from(">8sHHI16s16sIQQQ", data)
    assert (magic, version) == (b"TRAILGAT", 1) and flags < 2
    assert crc(data[: size - 4]) == int.from_bytes(data[size - 4 : size], "big")
    f = Fields(data[84 : size - 4])
    f.bytes(), f.list(f.state)
    assert not f.more()
    return flags == 1, size, salt, previous


def main(trail):
    files = [open(name, "rb").read() for name in sorted(glob.glob(glob.escape(trail) + "[0-9]" * 9))]
    held = []
    for n, data in enumerate(files):
        continues, at, salt, _ = header(data)
        end = header(files[n + 1])[3] if n + 1 < len(files) else len(data)
        held, definitions = held if continues else [], {}
        while at < end:
            magic, kind, flags, _, summary, payload, _synced, body_crc, own_crc = struct.unpack_from(">4sBBHIIQII", data, at)
            body = data[at + 32 : at + 32 + summary + payload]
            assert magic == b"TGbk" and own_crc == crc(struct.pack(">QQ", salt, at) + data[at : at + 28]) and body_crc == crc(body)
            plain = decompress(body[summary:]) if flags & 2 else body[summary:]
            if kind == 2:
                definitions[at] = definition(plain)
            if kind == 1:
                held += records(body[:summary], plain, definitions)
            if kind == 1 and flags & 1:
                sys.stdout.writelines(line + "\n" for line in held)
                held = []
            at += 32 + len(body)


main(sys.argv[1])
