package io.github.nccl4j.examples.spark;

import org.apache.spark.SparkConf;

/** The cluster that the examples run on: the one that {@code spark-submit} named, or else one on this machine. */
final class Cluster {
    private static final int EXECUTOR_MIB = 1536;

    private Cluster() {}

    /** A cluster on this machine has a JVM for each executor, and listens on loopback if SPARK_LOCAL_IP says so. */
    static SparkConf configure(int executors) {
        SparkConf conf = new SparkConf()
                .setIfMissing("spark.app.name", "nccl4j")
                .setIfMissing("spark.barrier.sync.timeout", "10min");
        if (conf.contains("spark.master")) {
            return conf;
        }
        return conf.setMaster("local-cluster[" + executors + ",1," + EXECUTOR_MIB + "]")
                .set("spark.ui.enabled", "false")
                // The master's and workers' status pages have no switch.
                .set("spark.ui.killEnabled", "false")
                .set("spark.executor.memory", EXECUTOR_MIB + "m")
                .set("spark.executor.extraClassPath", System.getProperty("java.class.path"))
                .set("spark.executor.extraJavaOptions", "--enable-native-access=ALL-UNNAMED")
                .set("spark.executorEnv.NCCL_SOCKET_IFNAME", "lo")
                // A barrier job that comes before its executors is put off for 15 s at a time.
                .set("spark.cores.max", String.valueOf(executors))
                .set("spark.scheduler.minRegisteredResourcesRatio", "1")
                .set("spark.scheduler.maxRegisteredResourcesWaitingTime", "3min");
    }
}
