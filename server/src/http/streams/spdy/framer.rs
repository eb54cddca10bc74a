//! The frames of SPDY/3, as far as Kubernetes uses them: without flow control, and with streams that the client opens.

use bytes::{Buf, BufMut, Bytes, BytesMut};
use miniz_oxide::{
    DataFormat, MZFlush,
    inflate::stream::{InflateState, inflate},
};

use crate::{Map, Value};

pub(super) type StreamId = u32;

/// The first word of a control frame is this and its type. That of a data frame is its stream.
const CONTROL: u32 = 0x8003_0000;
const SYN_STREAM: u32 = CONTROL | 1;
const SYN_REPLY: u32 = CONTROL | 2;
const RST_STREAM: u32 = CONTROL | 3;
const PING: u32 = CONTROL | 6;
const GOAWAY: u32 = CONTROL | 7;
const FIN: u32 = 1 << 24;
const CHUNK_BYTES: usize = 32 << 10;
const MAX_HEADER_BYTES: usize = 4096;

/// The two parts of the protocol's zlib dictionary: words, each of which follows its length, and a plain text.
const WORDS: &str = "options|head|post|put|delete|trace|accept|accept-charset|accept-encoding|accept-language|\
    accept-ranges|age|allow|authorization|cache-control|connection|content-base|content-encoding|content-language|\
    content-length|content-location|content-md5|content-range|content-type|date|etag|expect|expires|from|host|if-match|\
    if-modified-since|if-none-match|if-range|if-unmodified-since|last-modified|location|max-forwards|pragma|\
    proxy-authenticate|proxy-authorization|range|referer|retry-after|server|te|trailer|transfer-encoding|upgrade|\
    user-agent|vary|via|warning|www-authenticate|method|get|status|200 OK|version|HTTP/1.1|url|public|set-cookie|\
    keep-alive|origin";
const TEXT: &str = "100101201202205206300302303304305306307402405406407408409410411412413414415416417502504505\
    203 Non-Authoritative Information204 No Content301 Moved Permanently400 Bad Request401 Unauthorized403 Forbidden\
    404 Not Found500 Internal Server Error501 Not Implemented503 Service UnavailableJan Feb Mar Apr May Jun Jul Aug \
    Sept Oct Nov Dec 00:00:00 Mon, Tue, Wed, Thu, Fri, Sat, Sun, GMTchunked,text/html,image/png,image/jpg,image/gif,\
    application/xml,application/xhtml+xml,text/plain,text/javascript,publicprivatemax-age=gzip,deflate,sdch\
    charset=utf-8charset=iso-8859-1,utf-,*,enq=0.";

pub(super) enum Frame {
    Open(StreamId, Value),
    Data {
        stream: StreamId,
        data: Bytes,
        is_last: bool,
    },
    Reset(StreamId),
    Other,
    /// The client is leaving, or makes no sense.
    End,
}

/// Both directions of a connection. The headers of each are one zlib stream.
pub(super) struct Framer {
    input: BytesMut,
    output: BytesMut,
    inflater: Box<InflateState>,
    has_read_headers: bool,
    has_sent_headers: bool,
}

impl Framer {
    pub fn new() -> Framer {
        let mut dictionary = Vec::new();
        for word in WORDS.split('|') {
            dictionary.put_u32(word.len() as u32);
            dictionary.put(word.as_bytes());
        }
        dictionary.put(TEXT.as_bytes());
        // The library takes no dictionary, but having read the same bytes comes to the same.
        let mut inflater = InflateState::new_boxed(DataFormat::Raw);
        inflate(&mut inflater, &stored_block(&dictionary), &mut [0; MAX_HEADER_BYTES], MZFlush::None);
        Framer {
            input: BytesMut::new(),
            output: BytesMut::new(),
            inflater,
            has_read_headers: false,
            has_sent_headers: false,
        }
    }

    pub fn feed(&mut self, bytes: &[u8]) {
        self.input.put(bytes);
    }

    /// The next frame, if all of it has come. A ping is answered here.
    pub fn next_frame(&mut self) -> Option<Frame> {
        let mut head = self.input.get(..8)?;
        let (first, second) = (head.get_u32(), head.get_u32());
        let size = 8 + (second % FIN) as usize;
        let mut body = (self.input.len() >= size).then(|| self.input.split_to(size).freeze())?.slice(8..);
        Some(match first {
            SYN_STREAM => self.read_opening(body).unwrap_or(Frame::End),
            RST_STREAM => body.try_get_u32().map_or(Frame::End, Frame::Reset),
            GOAWAY => Frame::End,
            PING => {
                self.put(PING, 0, &body);
                Frame::Other
            }
            stream @ ..0x8000_0000 => Frame::Data { stream, data: body, is_last: second & FIN != 0 },
            _ => Frame::Other,
        })
    }

    fn read_opening(&mut self, mut body: Bytes) -> Option<Frame> {
        let stream = body.try_get_u32().ok()?;
        // Six bytes of associated stream and priority, and the first time six of zlib's header.
        let packed = body.get(if std::mem::replace(&mut self.has_read_headers, true) { 6 } else { 12 }..)?;
        let mut plain = [0; MAX_HEADER_BYTES];
        let done = inflate(&mut self.inflater, packed, &mut plain, MZFlush::None);
        let is_whole = done.status.is_ok() && done.bytes_written < MAX_HEADER_BYTES;
        let mut block = is_whole.then_some(&plain[..done.bytes_written])?;
        let mut headers = Map::new();
        for _ in 0..block.try_get_u32().ok()? {
            headers.insert(take_text(&mut block)?, take_text(&mut block)?);
        }
        Some(Frame::Open(stream, headers.into()))
    }

    /// Replies to a new stream, with no headers.
    pub fn accept(&mut self, stream: StreamId) {
        let zlib_header: &[u8] = if std::mem::replace(&mut self.has_sent_headers, true) { &[] } else { &[0x78, 0x01] };
        // The empty block is a flush.
        let body = [&stream.to_be_bytes(), zlib_header, &stored_block(&[0; 4]), &stored_block(&[])].concat();
        self.put(SYN_REPLY, 0, &body);
    }

    pub fn write(&mut self, stream: StreamId, data: &[u8]) {
        data.chunks(CHUNK_BYTES).for_each(|chunk| self.put(stream, 0, chunk));
    }

    pub fn finish(&mut self, stream: StreamId) {
        self.put(stream, FIN, &[]);
    }

    pub fn take_output(&mut self) -> Option<Bytes> {
        (!self.output.is_empty()).then(|| self.output.split().freeze())
    }

    fn put(&mut self, first: u32, flags: u32, body: &[u8]) {
        self.output.put_u32(first);
        self.output.put_u32(flags | body.len() as u32);
        self.output.put(body);
    }
}

/// A block of DEFLATE that is neither compressed nor the last.
fn stored_block(data: &[u8]) -> Vec<u8> {
    let length = data.len() as u16;
    [&[0][..], &length.to_le_bytes(), &(!length).to_le_bytes(), data].concat()
}

fn take_text<'a>(block: &mut &'a [u8]) -> Option<&'a str> {
    let length = block.try_get_u32().ok()? as usize;
    str::from_utf8(block.split_off(..length)?).ok()
}
