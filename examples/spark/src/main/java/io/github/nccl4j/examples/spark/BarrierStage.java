package io.github.nccl4j.examples.spark;

import java.io.Serializable;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.api.java.function.Function;
import scala.Function1;
import scala.collection.Iterator;
import scala.reflect.ClassTag;

/** Spark's {@code rdd.barrier().mapPartitions}, which {@link JavaRDD} lacks. */
final class BarrierStage {
    private BarrierStage() {}

    /** Maps the one element of each partition, in tasks that Spark starts together. */
    static <T, R> JavaRDD<R> map(JavaRDD<T> onePerPartition, Function<T, R> body) {
        ClassTag<R> tag = ClassTag.apply(Object.class);
        return JavaRDD.fromRDD(onePerPartition.rdd().barrier().mapPartitions(new Task<>(body), false, tag), tag);
    }

    private record Task<T, R>(Function<T, R> body) implements Function1<Iterator<T>, Iterator<R>>, Serializable {
        @Override
        public Iterator<R> apply(Iterator<T> partition) {
            try {
                return Iterator.single(body.call(partition.next()));
            } catch (RuntimeException e) {
                throw e;
            } catch (Exception e) {
                throw new IllegalStateException(e);
            }
        }
    }
}
