package io.github.nccl4j.engine;

import io.github.nccl4j.model.Plan;
import java.util.List;

/** What an engine makes for the ranks of one process: a backend each, in rank order, and the edges between them. */
public record Team(List<Backend> backends, List<Plan.Edge> edges) {}
