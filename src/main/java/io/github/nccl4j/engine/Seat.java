package io.github.nccl4j.engine;

import io.github.nccl4j.control.Member;
import io.github.nccl4j.model.Config;
import io.github.nccl4j.model.Plan;

/** A rank that an engine has made: all that a communicator is built from. */
public record Seat(Member member, Backend backend, Plan plan, Config config) {}
