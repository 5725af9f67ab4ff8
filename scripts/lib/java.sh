# shellcheck shell=bash
# Finds a JDK and Maven, and builds the jar. Source this file.

# shellcheck source=scripts/lib/tools.sh
source "$(dirname "${BASH_SOURCE[0]}")/tools.sh"

OLDEST_JDK=22
NEWEST_CHECKED_JDK=25 # Error Prone and the formatter use javac's internals, so a later JDK may break them
NCCL4J_JAR=$NCCL4J_ROOT/target/nccl4j.jar

# Prints the feature release of the JDK in the directory $1, or 0 if it holds no JDK.
jdk_release() {
  local release=''
  if [[ -x $1/bin/javac && -r $1/release ]]; then
    release=$(sed -nE 's/^JAVA_VERSION="([0-9]+).*/\1/p' "$1/release")
  fi
  echo "${release:-0}"
}

# Prints the home of a JDK that is new enough: JAVA_HOME, the one on the PATH, the best one installed, or a fetched one.
find_jdk() {
  local javac home release best='' best_release=0
  javac=$(type -P javac) && javac=$(readlink -f "$javac")
  for home in "${JAVA_HOME:-}" "${javac%/bin/javac}"; do
    if [[ -n $home ]] && (($(jdk_release "$home") >= OLDEST_JDK)); then
      echo "$home"
      return
    fi
  done
  for home in /usr/lib/jvm/* /usr/lib64/jvm/* /usr/java/* /opt/java/* /opt/*jdk* \
    ~/.sdkman/candidates/java/* ~/.jdks/* ~/.local/share/mise/installs/java/*; do
    release=$(jdk_release "$home")
    ((release >= OLDEST_JDK)) || continue
    ((release <= NEWEST_CHECKED_JDK)) || release=1 # a last resort
    if ((release > best_release)); then best=$home best_release=$release; fi
  done
  if [[ -z $best ]]; then
    best=$(tool_env jdk "install JDK $OLDEST_JDK or newer and set JAVA_HOME")/lib/jvm || return
  fi
  echo "$best"
}

# Prints the home of a JDK of exactly the release $1: the usual one if it is that, or else the environment $2's.
find_jdk_of_release() {
  local home
  home=$(find_jdk) || return
  if (($(jdk_release "$home") != $1)); then
    home=$(tool_env "$2")/lib/jvm || return
  fi
  (($(jdk_release "$home") == $1)) || die "$home is not JDK $1; fix its pin in scripts/lib/tools.sh"
  echo "$home"
}

# Exports JAVA_HOME for this script and its children.
use_jdk() {
  JAVA_HOME=$(find_jdk) || exit
  export JAVA_HOME
}

# Runs Maven on the project. Call use_jdk first.
maven() {
  local mvn options=${MAVEN_OPTS:-}
  mvn=$(type -P mvn) || mvn=$(tool_env maven "install Maven 3.8 or newer")/bin/mvn || return
  if (($(jdk_release "$JAVA_HOME") >= 24)); then
    # These JDKs warn about Maven's own libraries.
    options="--sun-misc-unsafe-memory-access=allow --enable-native-access=ALL-UNNAMED $options"
  fi
  (cd "$NCCL4J_ROOT" && MAVEN_OPTS="-Djansi.noreset=true $options" "$mvn" --batch-mode --no-transfer-progress "$@")
}

# Builds NCCL4J_JAR unless it is newer than all its sources. Ranks that start together take turns, so one builds.
build_jar_if_stale() {
  jar_is_fresh && return
  mkdir -p "$NCCL4J_ROOT/target" || die "cannot build: $NCCL4J_ROOT is not writable"
  with_lock "$NCCL4J_ROOT/target/build.lock" build_jar
}

jar_is_fresh() {
  # Directories count too, since deleting a file changes only its directory.
  [[ -f $NCCL4J_JAR ]] && [[ -z $(
    cd "$NCCL4J_ROOT" && find pom.xml src/main src/generated cuda-kernels/ptx -newer "$NCCL4J_JAR" -print -quit 2>/dev/null
  ) ]]
}

build_jar() {
  jar_is_fresh && return
  note "building the jar"
  local built=$NCCL4J_ROOT/target/jar-build
  rm -rf "$built" # Maven would keep resources whose sources are gone
  touch "$NCCL4J_JAR.started"
  quietly maven --quiet -Dquick -Dquick.directory="$built" -Dmaven.test.skip package || die "the build failed"
  # The jar takes the time at which the build began, so that an edit during the build is noticed.
  # Renaming it into place leaves a running JVM its old jar.
  cp "$built"/nccl4j-*.jar "$NCCL4J_JAR.new" &&
    touch -r "$NCCL4J_JAR.started" "$NCCL4J_JAR.new" &&
    mv "$NCCL4J_JAR.new" "$NCCL4J_JAR"
}
