/** GPU collective communication for Java, through the Foreign Function and Memory API. */
module io.github.nccl4j {
    requires static transitive org.jspecify;
}
