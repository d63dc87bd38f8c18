#!/bin/bash
# The servers. Each opens to the user "lab" with the same password.
password=lab-password-7f3a
cd /data || exit
mkdir -p packages "$LAB/run/git"
htpasswd -cbB passwords lab "$password"

export REGISTRY_HTTP_TLS_CERTIFICATE=$LAB/keys/server.crt REGISTRY_HTTP_TLS_KEY=$LAB/keys/server.key
registry=(docker-registry serve "$LAB/run/machines/registry.yml")
REGISTRY_HTTP_ADDR=$HUB:5000 REGISTRY_STORAGE_FILESYSTEM_ROOTDIRECTORY=/data/mirror "${registry[@]}" &
REGISTRY_HTTP_ADDR=$HUB:5001 REGISTRY_STORAGE_FILESYSTEM_ROOTDIRECTORY=/data/registry \
  REGISTRY_AUTH=htpasswd REGISTRY_AUTH_HTPASSWD_REALM=lab REGISTRY_AUTH_HTPASSWD_PATH=/data/passwords "${registry[@]}" &

pypi-server run --interface "$HUB" --port 8080 --passwords passwords --disable-fallback --hash-algo sha256 packages &

# Only tests need an S3 server, so it is one of their programs.
if [ -e "$LAB/tools/installed" ]; then
  MINIO_ROOT_USER=lab-access-key MINIO_ROOT_PASSWORD=$password MINIO_UPDATE=off MINIO_BROWSER=off \
    "$LAB/tools/bin/minio" server --address "$HUB:9000" /data/s3 &
  listening 9000
fi

install -d -o mysql /run/mysqld
printf '%s;\n' "CREATE DATABASE results" "GRANT ALL ON results.* TO lab IDENTIFIED BY '$password'" >init.sql
mariadbd --user=mysql --bind-address="$HUB" --skip-name-resolve --init-file=/data/init.sql &

listening 5000 5001 8080 3306
for tag in 12 13; do
  skopeo copy --quiet "oci:$LAB/images/$tag" "docker://$HUB:5000/library/debian:$tag"
done
touch "$LAB/run/hub.ready"
wait -n
