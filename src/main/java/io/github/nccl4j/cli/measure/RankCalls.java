package io.github.nccl4j.cli.measure;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import io.github.nccl4j.Communicator;
import io.github.nccl4j.model.Buffer;
import io.github.nccl4j.model.DataType;
import io.github.nccl4j.model.ReduceOp;
import io.github.nccl4j.spi.Tuner.Collective;
import java.lang.foreign.MemorySegment;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.stream.IntStream;

/** One rank's collectives. Ranks also meet and share figures by them, since a communicator is all that they have in common. */
public class RankCalls extends RankStream {
    /** The words that a rank's text takes, with its terminating zero. */
    private static final int TEXT_WORDS = 32;

    private final Buffer words;
    private final Buffer staging;
    private final Buffer word;
    private final Buffer stagedWord;

    public RankCalls(Communicator comm) {
        super(comm);
        this.words = comm.allocate(DataType.INT64, (long) TEXT_WORDS * comm.size());
        this.staging = allocateStaging(DataType.INT64, words.count());
        this.word = words.slice(0, 1);
        this.stagedWord = staging.slice(0, 1);
    }

    /** The root, where there is one, is rank 0. */
    public void call(Collective collective, Buffer send, Buffer recv, ReduceOp op) {
        if (stream == null) {
            switch (collective) {
                case ALL_REDUCE -> comm.allReduce(send, recv, op);
                case REDUCE_SCATTER -> comm.reduceScatter(send, recv, op);
                case ALL_GATHER -> comm.allGather(send, recv);
                case BROADCAST -> comm.broadcast(send, recv, 0);
                case REDUCE -> comm.reduce(send, recv, op, 0);
            }
        } else {
            switch (collective) {
                case ALL_REDUCE -> comm.allReduce(send, recv, op, stream);
                case REDUCE_SCATTER -> comm.reduceScatter(send, recv, op, stream);
                case ALL_GATHER -> comm.allGather(send, recv, stream);
                case BROADCAST -> comm.broadcast(send, recv, 0, stream);
                case REDUCE -> comm.reduce(send, recv, op, 0, stream);
            }
        }
    }

    /** Returns when every rank has called. Allocates nothing. */
    public void barrier() {
        call(Collective.ALL_REDUCE, word, word, ReduceOp.MAX);
        finish();
    }

    public long reduce(long mine, ReduceOp op) {
        stagedWord.segment().set(JAVA_LONG, 0, mine);
        copy(word, stagedWord);
        call(Collective.ALL_REDUCE, word, word, op);
        copy(stagedWord, word);
        finish();
        return stagedWord.segment().get(JAVA_LONG, 0);
    }

    /** Returns every rank's text, in rank order. A text is cut off at 255 bytes. */
    public List<String> gather(String mine) {
        long textBytes = (long) TEXT_WORDS * Long.BYTES;
        int rank = comm.rank();
        MemorySegment bytes = MemorySegment.ofArray(mine.getBytes(StandardCharsets.UTF_8));
        MemorySegment texts = staging.segment().fill((byte) 0);
        MemorySegment.copy(bytes, 0, texts, rank * textBytes, Math.min(bytes.byteSize(), textBytes - 1));
        copy(words, staging);
        call(Collective.ALL_GATHER, words.slice((long) rank * TEXT_WORDS, TEXT_WORDS), words, ReduceOp.SUM);
        copy(staging, words);
        finish();
        return IntStream.range(0, comm.size())
                .mapToObj(peer -> texts.getString(peer * textBytes))
                .toList();
    }

    @Override
    public void close() {
        words.close();
        staging.close();
        super.close();
    }
}
