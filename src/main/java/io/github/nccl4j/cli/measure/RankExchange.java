package io.github.nccl4j.cli.measure;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import io.github.nccl4j.model.Buffer;
import io.github.nccl4j.model.DataType;
import io.github.nccl4j.model.ReduceOp;
import io.github.nccl4j.spi.Tuner.Collective;
import java.lang.foreign.MemorySegment;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.stream.IntStream;

/** How ranks meet and share figures: through their communicator, the only thing that they are sure to share. */
public final class RankExchange implements AutoCloseable {
    /** The words that a rank's text takes, with its terminating zero. */
    private static final int TEXT_WORDS = 32;

    private final RankCalls rankCalls;
    private final Buffer words;
    private final Buffer staging;
    private final Buffer word;
    private final Buffer stagedWord;

    public RankExchange(RankCalls rankCalls) {
        this.rankCalls = rankCalls;
        this.words = rankCalls
                .comm()
                .allocate(DataType.INT64, (long) TEXT_WORDS * rankCalls.comm().size());
        this.staging = rankCalls.allocateStaging(DataType.INT64, words.count());
        this.word = words.slice(0, 1);
        this.stagedWord = staging.slice(0, 1);
    }

    /** Returns when every rank has called. Allocates nothing. */
    public void barrier() {
        rankCalls.call(Collective.ALL_REDUCE, word, word, ReduceOp.MAX);
        rankCalls.finish();
    }

    public long reduce(long mine, ReduceOp op) {
        stagedWord.segment().set(JAVA_LONG, 0, mine);
        rankCalls.copy(word, stagedWord);
        rankCalls.call(Collective.ALL_REDUCE, word, word, op);
        rankCalls.copy(stagedWord, word);
        rankCalls.finish();
        return stagedWord.segment().get(JAVA_LONG, 0);
    }

    /** Returns every rank's text, in rank order. A text is cut off at 255 bytes. */
    public List<String> gather(String mine) {
        long textBytes = (long) TEXT_WORDS * Long.BYTES;
        int rank = rankCalls.comm().rank();
        MemorySegment bytes = MemorySegment.ofArray(mine.getBytes(StandardCharsets.UTF_8));
        MemorySegment texts = staging.segment().fill((byte) 0);
        MemorySegment.copy(bytes, 0, texts, rank * textBytes, Math.min(bytes.byteSize(), textBytes - 1));
        rankCalls.copy(words, staging);
        rankCalls.call(Collective.ALL_GATHER, words.slice((long) rank * TEXT_WORDS, TEXT_WORDS), words, ReduceOp.SUM);
        rankCalls.copy(staging, words);
        rankCalls.finish();
        return IntStream.range(0, rankCalls.comm().size())
                .mapToObj(peer -> texts.getString(peer * textBytes))
                .toList();
    }

    @Override
    public void close() {
        words.close();
        staging.close();
    }
}
