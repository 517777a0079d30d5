#!/usr/bin/env bash
# Runs a throwaway Apache Kafka on loopback, for tests and trials.
#
#   scripts/kafka.sh start [OPTION...] [PORT]   waits until it is usable, and prints its addresses
#   scripts/kafka.sh stop [PORT]                ends it, and deletes its data
#   scripts/kafka.sh kill PORT N                kills broker N (from 0), and keeps its data
#   scripts/kafka.sh restart PORT N             starts broker N again, and waits until it is usable
#   scripts/kafka.sh folder [PORT]              prints the folder of its logs and certificates
#   scripts/kafka.sh token USER SECONDS         prints an unsigned JWT, which --secure takes for OAUTHBEARER
#
#   --cluster          three brokers, on PORT to PORT + 2
#   --advertise FIRST  tell clients to use port FIRST + N for broker N, where a proxy of yours listens
#   --secure           one broker with ACLs, and also TLS on PORT + 1, mutual TLS on PORT + 2 and SASL
#                      over TLS on PORT + 3. The folder has ca.pem, client.pem, client.key and the
#                      password of the SASL users allot and client, who have no rights at first.
#                      A login expires after 3 seconds.
#
# PORT defaults to KAFKA_PORT, or 9092. Brokers talk among themselves on PORT + 1000 to PORT + 1005.
# KAFKA_VERSION names another release, such as 3.9.2.
# KAFKA_JVM_FLAGS replaces the flags that keep the brokers small.
# Needs Java 17 or later, Maven to fetch the jars the first time, and OpenSSL for --secure.
set -euo pipefail

fail() {
	echo "kafka.sh: $*" >&2
	exit 1
}

usage() {
	sed -n '2,/^set /s/^# \{0,1\}//p' "${BASH_SOURCE[0]}" >&2
	exit 2
}

is_port() { [[ $1 =~ ^[1-9][0-9]{0,4}$ && $1 -le 64530 ]]; }

base64url() { printf %s "$1" | openssl base64 -A | tr +/ -_ | tr -d =; }

action=${1:-}
shift || usage
if [[ $action == token ]]; then
	[[ $# == 2 && $1 =~ ^[A-Za-z0-9_.-]+$ && $2 =~ ^[1-9][0-9]*$ ]] || usage
	echo "$(base64url '{"alg":"none"}').$(base64url "{\"sub\":\"$1\",\"exp\":$(($(date +%s) + $2))}")."
	exit
fi
brokers=1 advertised='' secure=''
while [[ $action == start && ${1:-} == --* ]]; do
	case $1 in
	--cluster) brokers=3 ;;
	--secure) secure=yes ;;
	--advertise)
		is_port "${2:-}" || usage
		advertised=$2
		shift
		;;
	*) usage ;;
	esac
	shift
done
[[ -z $secure || ($brokers == 1 && -z $advertised) ]] || fail "--secure goes with no other option"
port=${1:-${KAFKA_PORT:-9092}}
is_port "$port" || usage
advertised=${advertised:-$port}
pom=$(dirname "${BASH_SOURCE[0]}")/kafka/pom.xml
cache=${XDG_CACHE_HOME:-$HOME/.cache}/allot/kafka
jars=$cache/jars-$(cksum <"$pom" | cut -d' ' -f1)${KAFKA_VERSION:+-$KAFKA_VERSION}
state=$cache/port-$port
# The quick compiler and the serial collector suit several small brokers on few cores.
read -ra tuning <<<"${KAFKA_JVM_FLAGS:--Xmx400m -XX:+UseSerialGC -XX:TieredStopAtLevel=1}"
java=(java "${tuning[@]}" -Djava.net.preferIPv4Stack=true
	-Dorg.slf4j.simpleLogger.showDateTime=true -cp "$jars/*")

# A pid may be reused, so the process must also name this broker's settings.
running() {
	[[ -f $state/$1/pid && $(ps -ww -o args= -p "$(<"$state/$1/pid")") == *"$state/$1/server.properties"* ]]
}

listening() {
	(: <"/dev/tcp/127.0.0.1/$1") 2>/dev/null
}

# addresses FORMAT FIRST joins one entry for each broker, made of its number and its port.
addresses() {
	local n list=''
	for ((n = 0; n < brokers; n++)); do list+=,${1//N/$n}127.0.0.1:$(($2 + n)); done
	echo "${list#,}"
}

fetch_jars() {
	[[ -d $jars ]] && return
	command -v mvn >/dev/null || fail "Maven (mvn) is needed to fetch Kafka"
	echo "kafka.sh: fetching Kafka's jars into $jars" >&2
	mvn --batch-mode --quiet --file "$pom" -DincludeScope=runtime -DoutputDirectory="$state/jars" ${KAFKA_VERSION:+"-Dkafka.version=$KAFKA_VERSION"} \
		org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies >&2
	# The rename keeps an interrupted download out of the cache.
	[[ -d $jars ]] || mv "$state/jars" "$jars"
}

make_secrets() (
	cd "$state"
	local name new=(openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 30)
	"${new[@]}" -subj /CN=ca -keyout ca.key -out ca.pem 2>openssl.log || fail "$(<openssl.log)"
	for name in broker client; do
		"${new[@]}" -subj "/CN=$name" -keyout $name.key -out $name.pem -CA ca.pem -CAkey ca.key \
			-addext basicConstraints=CA:FALSE -addext subjectAltName=IP:127.0.0.1 2>openssl.log || fail "$(<openssl.log)"
	done
	cat broker.key broker.pem >keystore.pem
	openssl rand -hex 16 >password
)

secure_settings() {
	local password login=org.apache.kafka.common.security
	password=$(<"$state/password")
	cat <<-SETTINGS
		ssl.keystore.type=PEM
		ssl.keystore.location=$state/keystore.pem
		ssl.truststore.type=PEM
		ssl.truststore.location=$state/ca.pem
		listener.name.mutual.ssl.client.auth=required
		sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-256,SCRAM-SHA-512,OAUTHBEARER
		listener.name.sasl.plain.sasl.jaas.config=$login.plain.PlainLoginModule required user_allot="$password" user_client="$password";
		listener.name.sasl.scram-sha-256.sasl.jaas.config=$login.scram.ScramLoginModule required;
		listener.name.sasl.scram-sha-512.sasl.jaas.config=$login.scram.ScramLoginModule required;
		listener.name.sasl.oauthbearer.sasl.jaas.config=$login.oauthbearer.OAuthBearerLoginModule required unsecuredLoginStringClaim_sub="broker";
		connections.max.reauth.ms=3000
		authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer
		super.users=User:ANONYMOUS;User:CN=client
	SETTINGS
}

settings() {
	local n=$1 in_sync=$((brokers > 1 ? 2 : 1)) others=PEERS://127.0.0.1:$((port + 1003 + $1))
	if [[ $secure ]]; then
		others+=,TLS://127.0.0.1:$((port + 1)),MUTUAL://127.0.0.1:$((port + 2)),SASL://127.0.0.1:$((port + 3))
		secure_settings
	fi
	cat <<-SETTINGS
		process.roles=broker,controller
		node.id=$n
		controller.quorum.voters=$(addresses N@ $((port + 1000)))
		controller.listener.names=CONTROLLER
		inter.broker.listener.name=PEERS
		listeners=CLIENTS://127.0.0.1:$((port + n)),CONTROLLER://127.0.0.1:$((port + 1000 + n)),$others
		advertised.listeners=CLIENTS://127.0.0.1:$((advertised + n)),$others
		listener.security.protocol.map=CLIENTS:PLAINTEXT,CONTROLLER:PLAINTEXT,PEERS:PLAINTEXT,TLS:SSL,MUTUAL:SSL,SASL:SASL_SSL
		log.dirs=data
		group.initial.rebalance.delay.ms=0
		offsets.topic.num.partitions=1
		offsets.topic.replication.factor=$brokers
		transaction.state.log.num.partitions=1
		transaction.state.log.replication.factor=$brokers
		transaction.state.log.min.isr=$in_sync
		share.coordinator.state.topic.replication.factor=$brokers
		share.coordinator.state.topic.min.isr=$in_sync
		log.cleaner.dedupe.buffer.size=8388608
	SETTINGS
}

format() (
	cd "$state/$1"
	local user mechanism users=()
	for user in ${secure:+allot client}; do
		for mechanism in SCRAM-SHA-256 SCRAM-SHA-512; do
			users+=(--add-scram "${mechanism}=[name=$user,password=$(<"$state/password")]")
		done
	done
	"${java[@]}" kafka.tools.StorageTool format --config server.properties \
		--cluster-id "allot-local-kafka-0000" "${users[@]}" >kafka.log 2>&1
)

launch() (
	cd "$state/$1"
	mv kafka.log previous.log
	: >kafka.log
	nohup "${java[@]}" kafka.Kafka "$state/$1/server.properties" </dev/null >>kafka.log 2>&1 &
	echo $! >pid
)

# A cluster that never started is removed; one that lost a broker keeps its data.
give_up() {
	tail -n 30 "$state/$1/kafka.log" >&2
	[[ $action != start ]] || stop
	fail "$2"
}

await_start() {
	local deadline=$((SECONDS + 120))
	until grep -q 'Kafka Server started' "$state/$1/kafka.log"; do
		kill -0 "$(<"$state/$1/pid")" 2>/dev/null || give_up "$1" "Kafka exited while starting"
		((SECONDS < deadline)) || give_up "$1" "Kafka did not start in 120 seconds"
		sleep 0.2
	done
}

create() {
	local n wanted
	command -v java >/dev/null || fail "Java 17 or later is needed"
	for ((n = 0; n < brokers; n++)); do
		for wanted in $((port + n)) $((port + 1000 + n)) $((port + 1003 + n)) ${secure:+$((port + 1)) $((port + 2)) $((port + 3))}; do
			! listening "$wanted" || fail "port $wanted is taken; give another PORT"
		done
	done
	rm -rf "$state"
	mkdir -p "$state"
	chmod 700 "$state"
	echo "$1" >"$state/options"
	fetch_jars
	[[ -z $secure ]] || make_secrets
	for ((n = 0; n < brokers; n++)); do
		mkdir "$state/$n"
		settings "$n" >"$state/$n/server.properties"
		format "$n" || give_up "$n" "could not format the data folder"
	done
}

start() {
	local n options="$brokers $advertised $secure"
	if ! running 0 && ! running 1 && ! running 2; then
		create "$options"
	fi
	[[ $(<"$state/options") == "$options" ]] || fail "a Kafka with other options runs on port $port; stop it first"
	for ((n = 0; n < brokers; n++)); do running "$n" || launch "$n"; done
	for ((n = 0; n < brokers; n++)); do await_start "$n"; done
	addresses '' "$advertised"
}

kill_broker() {
	if running "$1"; then
		kill -KILL "$(<"$state/$1/pid")"
		while running "$1" || listening $((port + $1)); do sleep 0.1; done
	fi
}

# The data is about to go, so a clean shutdown would gain nothing.
stop() {
	local n
	for n in 0 1 2; do kill_broker $n; done
	rm -rf "$state"
}

case $action:$# in
start:[01]) start ;;
stop:[01]) stop ;;
folder:[01]) echo "$state" ;;
kill:2 | restart:2)
	[[ $2 == [012] && -d $state/$2 ]] || fail "the Kafka on port $port has no broker $2"
	if [[ $action == kill ]]; then
		kill_broker "$2"
	else
		running "$2" || launch "$2"
		await_start "$2"
	fi
	;;
*) usage ;;
esac
